import type { RowMask } from "../../model/table/row-mask.js";
import { viewOf } from "../../util/bytes.js";
import { sumBy } from "../../util/collections.js";
import type { Session } from "../duckdb/engine.js";
import { HIDDEN } from "../sql/sql-text.js";
import { asLargerSide } from "./join-sides.js";

/** Masks that span fewer rows than this always use bit strings: the test is cheap, and the rows keep their order. */
const LEAST_JOINED_SPAN = 2 ** 18;
/** Masks with more positions than this use bit strings too, because a join holds every position in a hash table. */
const MOST_JOINED_POSITIONS = 2 ** 21;
/**
 * `outsideMasks` is used only if at least one in this many rows is masked. Sparser masks take far less memory as a
 * table of positions.
 */
const MOST_ROWS_PER_POSITION = 256;

const [NUMBER, WORD] = [`${HIDDEN}word_number`, `${HIDDEN}word`];

/**
 * SQL that is true if a row is in its file's mask. `file` and `position` are SQL for the file's index and the row's
 * position.
 */
export async function inMasks(
  session: Session,
  masks: readonly RowMask[],
  file: string,
  position: string,
): Promise<string> {
  const count = sumBy(masks, (mask) => mask.count);
  if (count === 0) return "false";
  const span = sumBy(masks, (mask) => mask.bits.length * 8);
  // Sparse masks use a join: DuckDB finds a row in a small hash table faster than it reads a bit.
  const isSparse = span >= LEAST_JOINED_SPAN && count <= Math.min(span / 16, MOST_JOINED_POSITIONS);
  return (isSparse ? amongPositions : amongBits)(session, masks, file, position);
}

/** A file's mask, and the number of rows that the file has, which is NaN if it is not known. */
export interface SizedMask {
  readonly mask: RowMask;
  readonly rows: number;
}

/** Whether `outsideMasks` can take these masks, and is quicker for them than a test by `inMasks`. */
export function areLargeAndDense(masks: readonly SizedMask[]): boolean {
  const count = sumBy(masks, ({ mask }) => mask.count);
  const span = sumBy(masks, ({ mask, rows }) => (mask.count > 0 ? rows : 0));
  return span >= LEAST_JOINED_SPAN && count * MOST_ROWS_PER_POSITION >= span;
}

/**
 * The rows of a query that are not in their file's mask. Each row is joined with the 64 bits that hold its own. DuckDB
 * runs an inner join on consecutive integers as a lookup in an array, in half the time of either test of `inMasks`.
 *
 * A row with no word would be lost, so the numbers of rows must be right. Opening a file checks its number.
 */
export async function outsideMasks(
  session: Session,
  masks: readonly SizedMask[],
  rows: string,
  file: string,
  position: string,
): Promise<string> {
  const firsts: number[] = [];
  let total = 0;
  const batches = masks.map(({ mask, rows }) => {
    const [first, length] = [total, mask.count > 0 ? Math.ceil(rows / 64) : 1];
    const bits = new Uint8Array(8 * length);
    bits.set(mask.bits.subarray(0, bits.length));
    const [view, numbers, words] = [viewOf(bits), new Array<number>(length), new Array<bigint>(length)];
    for (let i = 0; i < length; i++) {
      numbers[i] = first + i;
      words[i] = view.getBigInt64(8 * i);
    }
    firsts.push(first);
    total += length;
    return { length, columns: [numbers, words] };
  });
  const table = session.newName();
  await session.run(`CREATE OR REPLACE TEMPORARY TABLE ${table} (${NUMBER} INTEGER, ${WORD} BIGINT)`);
  await session.insert(table, [{ kind: "int" }, { kind: "long" }], batches);

  const ofFile = (values: number[]): string => `CAST([${values.join(", ")}] AS BIGINT[])[${file} + 1]`;
  // All the rows of a file with an empty mask share one word.
  const shifts = masks.map(({ mask }) => (mask.count > 0 ? 6 : 63));
  const number = `(${position} >> ${ofFile(shifts)}) + ${ofFile(firsts)}`;
  const padded = asLargerSide(rows, position, table);
  // Written without the subquery, the test of the bit would rule out the lookup in an array.
  return `SELECT * EXCLUDE (${NUMBER}, ${WORD}) FROM (FROM (${padded}) JOIN ${table} ON ${NUMBER} = ${number})
    WHERE (${WORD} >> (~${position} & 63)) & 1 = 0`;
}

async function amongPositions(session: Session, masks: readonly RowMask[], file: string, position: string) {
  const table = session.newName();
  await session.run(`CREATE OR REPLACE TEMPORARY TABLE ${table} (file INTEGER, position INTEGER)`);
  const batches = masks.map((mask, index) => ({
    length: mask.count,
    columns: [new Array<number>(mask.count).fill(index), Array.from(mask.positions())],
  }));
  await session.insert(table, [{ kind: "int" }, { kind: "int" }], batches);
  const key = (high: string, low: string): string => `CAST(${high} AS BIGINT) * ${2 ** 40} + ${low}`;
  return `(${key(file, position)} IN (SELECT ${key("file", "position")} FROM ${table}))`;
}

async function amongBits(session: Session, masks: readonly RowMask[], file: string, position: string) {
  const list = await session.bitStrings(masks.map((mask) => mask.bits));
  const bits = `${list}[${file} + 1]`;
  return `(get_bit(${bits}, CAST(least(${position}, bit_length(${bits}) - 1) AS INTEGER)) = 1)`;
}
