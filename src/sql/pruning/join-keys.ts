// The small side of a join is read first, and its keys prune the large side.
import { stat } from "node:fs/promises";
import type { Session } from "../../engine/duckdb/engine.js";
import { scanUnder, sourceSql, type JoinTest, type Origin, type TableScan } from "../../engine/plan/sources.js";
import { among, comparison, isComparison, isSameType, nullTest } from "../../engine/plan/term-predicates.js";
import { cast } from "../../engine/sql/sql-text.js";
import { sizeOf } from "../../model/table/data-file.js";
import { ALL_ROWS, anyOf, type Predicate } from "../../model/table/predicate.js";
import type { Value } from "../../model/types/values.js";
import { probe, type PlannedRead } from "./read.js";

/** More keys than this prune only by their range. */
const MAX_KEYS = 10_000;
/** The small side is read twice, so the large side must be this many times its size, and its own size is limited. */
const [MIN_RATIO, MAX_BYTES] = [2, 256 * 2 ** 20];
/**
 * On a local disk, pruning saves little more than opening files. So unless the small side has at most `FEW_BYTES`, the
 * large side must be this many times its size.
 */
const [MIN_LOCAL_RATIO, FEW_BYTES] = [256, 2 ** 18];
/** Each branch of a union of keys costs a query. */
const MAX_BRANCHES = 16;

/** A predicate that is true for every row of `large` that has a match on the other side of the join. */
export async function joinPredicate(
  session: Session,
  join: JoinTest,
  large: PlannedRead,
  readOf: (scan: TableScan) => PlannedRead,
): Promise<Predicate> {
  const { term, op, keys } = join;
  const isKnown = (key: Origin): boolean =>
    key.term.sql !== undefined && isSameType(term, key.term) && sourceSql(key.source, "") !== undefined;
  const isUseful = op === NULL_SAFE || (isComparison(op) && op !== "!=");
  if (!isUseful || !isPrunable(term) || keys.length > MAX_BRANCHES || !keys.every(isKnown)) return ALL_ROWS;
  const small = keys.map(({ source }) => scanUnder(source)).map((scan) => scan && readOf(scan));
  if (!(await isWorthReading(large, small))) return ALL_ROWS;
  const terms = op === NULL_SAFE ? [nullTest(term)] : [];
  for (const [index, key] of keys.entries())
    terms.push((await probe(session, small[index], (other, rows) => matching(other, join, key, rows))) ?? ALL_ROWS);
  return anyOf(terms);
}

const NULL_SAFE = "IS NOT DISTINCT FROM";

/** A predicate that is true for every row that joins with one of the non-null keys of `rows`. */
async function matching(session: Session, { term, op }: JoinTest, key: Origin, rows: string): Promise<Predicate> {
  const type = key.term.type!;
  const keys = `(SELECT ${cast(key.term.sql!, type)} AS key FROM (${sourceSql(key.source, rows)})) WHERE key IS NOT NULL`;
  const isEquality = op === "=" || !isComparison(op);
  if (isEquality) {
    const values = (await session.rows(`SELECT DISTINCT key FROM ${keys} LIMIT ${MAX_KEYS + 1}`, [type])).flat();
    if (values.length <= MAX_KEYS) return among(term, values as Value[]);
  }
  const [range] = await session.rows(`SELECT min(key), max(key) FROM ${keys}`, [type, type]);
  const [least, greatest] = range as [Value | null, Value | null];
  if (!isEquality) return comparison(term, op, op.startsWith(">") ? least : greatest);
  return { op: "and", terms: [comparison(term, ">=", least), comparison(term, "<=", greatest)] };
}

function isPrunable({ op, field, args }: JoinTest["term"]): boolean {
  return op === "cast" || op === "try_cast" ? isPrunable(args[0]!) : field !== undefined;
}

async function isWorthReading(
  { files = [], input }: PlannedRead,
  small: readonly (PlannedRead | undefined)[],
): Promise<boolean> {
  // DuckDB itself skips the row groups of a local file by the keys of a join.
  if (files.length < (input.stored!.isRemote ? 1 : 2)) return false;
  let bytes = 0;
  for (const read of small) bytes += read ? await bytesOf(read) : 0;
  const ratio = input.stored!.isRemote || bytes <= FEW_BYTES ? MIN_RATIO : MIN_LOCAL_RATIO;
  return bytes <= MAX_BYTES && bytes * ratio <= sizeOf(files);
}

async function bytesOf({ files, input: { origin } }: PlannedRead): Promise<number> {
  if (files) return sizeOf(files);
  const file = origin && "file" in origin ? await stat(origin.file).catch(() => undefined) : undefined;
  return file?.isFile() ? file.size : Infinity;
}
