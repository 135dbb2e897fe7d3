// The small side of a join is read first, and its keys prune the large side.
import { stat } from "node:fs/promises";
import type { Session } from "../../engine/duckdb/engine.js";
import { sourceSql, type JoinTest } from "../../engine/plan/sources.js";
import { among, comparison, isComparison, isSameType, nullTest } from "../../engine/plan/term-predicates.js";
import { cast } from "../../engine/sql/sql-text.js";
import { sizeOf } from "../../model/table/data-file.js";
import { ALL_ROWS, anyOf, type Predicate } from "../../model/table/predicate.js";
import type { Value } from "../../model/types/values.js";
import { probe, type Read } from "./read.js";

/** More keys than this prune only by their range. */
const MOST_KEYS = 10_000;
/** The small side is read twice, so it must be small beside the other and in itself. */
const [LEAST_RATIO, MOST_BYTES] = [2, 256 * 2 ** 20];

/** What holds for the rows of `large` that have a partner. `small` is the table that the keys come from, if any. */
export async function joinPredicate(
  session: Session,
  { term, op, key }: JoinTest,
  large: Read,
  small: Read | undefined,
): Promise<Predicate> {
  const { type, sql } = key.term;
  const isEquality = op === "=" || op === "IS NOT DISTINCT FROM";
  if (!type || !sql || !(isEquality || (isComparison(op) && op !== "!=")) || !isPrunable(term)) return ALL_ROWS;
  if (!isSameType(term, key.term)) return ALL_ROWS;
  if (sourceSql(key.source, "") === undefined || !(await isWorthReading(large, small))) return ALL_ROWS;
  const matching = await probe(session, small, async (other, rows): Promise<Predicate> => {
    const keys = `(SELECT ${cast(sql, type)} AS key FROM (${sourceSql(key.source, rows)})) WHERE key IS NOT NULL`;
    if (isEquality) {
      const values = (await other.rows(`SELECT DISTINCT key FROM ${keys} LIMIT ${MOST_KEYS + 1}`, [type])).flat();
      if (values.length <= MOST_KEYS) return among(term, values as Value[]);
    }
    const [range] = await other.rows(`SELECT min(key), max(key) FROM ${keys}`, [type, type]);
    const [least, greatest] = range as [Value | null, Value | null];
    if (!isEquality) return comparison(term, op, op.startsWith(">") ? least : greatest);
    return { op: "and", terms: [comparison(term, ">=", least), comparison(term, "<=", greatest)] };
  });
  if (!matching) return ALL_ROWS;
  return op === "IS NOT DISTINCT FROM" ? anyOf([matching, nullTest(term)]) : matching;
}

function isPrunable({ op, field, args }: JoinTest["term"]): boolean {
  return op === "cast" || op === "try_cast" ? isPrunable(args[0]!) : field !== undefined;
}

async function isWorthReading({ files = [], input }: Read, small: Read | undefined): Promise<boolean> {
  // DuckDB itself skips the row groups of a local file by the keys of a join.
  if (files.length < (input.stored!.isRemote ? 1 : 2)) return false;
  const bytes = small ? await bytesOf(small) : 0;
  return bytes <= MOST_BYTES && bytes * LEAST_RATIO <= sizeOf(files);
}

async function bytesOf({ files, input: { origin } }: Read): Promise<number> {
  if (files) return sizeOf(files);
  const file = origin && "file" in origin ? await stat(origin.file).catch(() => undefined) : undefined;
  return file?.isFile() ? file.size : Infinity;
}
