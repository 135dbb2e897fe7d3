import type { RowMask } from "../../model/table/row-mask.js";
import type { Session } from "../duckdb/engine.js";

/** Masks that span fewer rows than this always use bit strings: the test is cheap, and the rows keep their order. */
const LEAST_JOINED_SPAN = 2 ** 18;
/** Masks with more positions than this use bit strings too, because a join holds every position in a hash table. */
const MOST_JOINED_POSITIONS = 2 ** 21;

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
  const count = masks.reduce((total, mask) => total + mask.count, 0);
  if (count === 0) return "false";
  const span = masks.reduce((total, mask) => total + mask.bits.length * 8, 0);
  // Sparse masks use a join: DuckDB finds a row in a small hash table ten times as fast as it reads a bit.
  const isSparse = span >= LEAST_JOINED_SPAN && count <= Math.min(span / 16, MOST_JOINED_POSITIONS);
  return (isSparse ? amongPositions : amongBits)(session, masks, file, position);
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
