import type { Predicate } from "../../../model/table/predicate.js";
import { fieldsById } from "../../../model/types/schema.js";
import { isTimestamp, type PrimitiveField, type PrimitiveType } from "../../../model/types/types.js";
import type { Value } from "../../../model/types/values.js";
import type { Metadata } from "../metadata/table-configuration.js";
import type { SqlText } from "../../parquet-queries.js";

const INTEGER = '"?(-?\\d+)"?';
const DAY = "(?:19|2\\d)\\d\\d-\\d\\d-\\d\\d";
const TIME = `${DAY}T\\d\\d:\\d\\d:\\d\\d(?:\\.\\d{1,6})?`;

/**
 * Patterns for the JSON bounds that DuckDB and `FileStatistics` read identically. A bound in any other form skips no
 * file.
 */
const PLAIN: Partial<Record<PrimitiveType["kind"], string>> = {
  byte: INTEGER,
  short: INTEGER,
  int: INTEGER,
  long: INTEGER,
  date: `"(${DAY})"`,
  timestamp: `"(${TIME})Z?"`,
  timestamptz: `"(${TIME}(?:Z|[+-]\\d\\d:\\d\\d))"`,
  string: '"([^\\\\]+)"',
};

/** Widens timestamp bounds by more than any writer truncates from a time or from its zone's offset. */
const SLACK = "INTERVAL 61 SECONDS";
/** The characters that writers append to a string maximum that they have truncated. */
const TRUNCATION_MARKS = "\x7f?\ufffd\u{10ffff}";
/** Limits the cost of the query, since each range parses the statistics again. */
const MAX_RANGES = 8;

/**
 * A SQL condition on a checkpoint's `add` column. It is true for every file that `fileMayMatch` keeps, and perhaps for
 * others. Undefined if it could skip no file.
 */
export function mayMatchSql(whole: Predicate, metadata: Metadata, sql: SqlText): string | undefined {
  let room = MAX_RANGES;
  const translate = (predicate: Predicate): string | undefined => {
    if (predicate.op === "or") {
      const terms = predicate.terms.map(translate);
      return terms.length > 0 && !terms.includes(undefined) ? `(${terms.join(" OR ")})` : undefined;
    }
    const parts = conjuncts(predicate);
    const terms = [
      ...rangesOf(parts).map((range) => (room-- > 0 ? overlaps(range, metadata, sql) : undefined)),
      ...parts.filter(({ op }) => op === "or").map(translate),
    ].filter((term) => term !== undefined);
    return terms.length > 0 ? `(${terms.join(" AND ")})` : undefined;
  };
  return translate(whole);
}

function conjuncts(predicate: Predicate): Predicate[] {
  return predicate.op === "and" ? predicate.terms.flatMap(conjuncts) : [predicate];
}

/** A range that contains every value of a column that can satisfy the predicate. */
interface Range {
  readonly field: PrimitiveField;
  least?: Value;
  most?: Value;
}

/** One range for each column that the tests put a bound on. */
function rangesOf(tests: readonly Predicate[]): Range[] {
  const ranges = new Map<number, Range>();
  for (const test of tests) {
    if (!("field" in test) || test.op === "!=" || !PLAIN[test.field.type.kind]) continue;
    const [first, last] =
      "values" in test ? [test.values[0], test.values.at(-1)] : "value" in test ? [test.value, test.value] : [];
    if (first === undefined) continue;
    const range = ranges.get(test.field.id) ?? { field: test.field };
    if (!test.op.startsWith("<")) range.least ??= first;
    if (!test.op.startsWith(">")) range.most ??= last;
    ranges.set(test.field.id, range);
  }
  return [...ranges.values()];
}

function overlaps({ field, least, most }: Range, metadata: Metadata, sql: SqlText): string | undefined {
  const { cast, literal, sqlType, textLiteral } = sql;
  const { type } = field;
  const path = fieldsById(metadata.configuration.schema).get(field.id)?.path;
  if (!path) return undefined;
  const isPartition = metadata.partitionColumns.some(({ id }) => id === field.id);
  const pointer = path.map(({ physicalName }) => physicalName.replaceAll("~", "~0").replaceAll("/", "~1")).join("/");
  const pointers = ["minValues", "maxValues"].map((side) => textLiteral(`/${side}/${pointer}`));
  const texts = isPartition
    ? `list_transform([1, 2], lambda side: to_json(add.partitionValues[${textLiteral(path[0]!.physicalName)}]))`
    : `TRY(json_extract(add.stats, [${pointers.join(", ")}]))`;
  const plain = `nullif(regexp_extract(text, ${textLiteral(`^${PLAIN[type.kind]}$`)}, 1), '')`;
  const bounds = `list_transform(${texts}, lambda text: TRY_CAST(${plain} AS ${sqlType(type)}))`;

  const [lower, upper] = isTimestamp(type) ? [`b[1] - ${SLACK}`, `b[2] + ${SLACK}`] : ["b[1]", "b[2]"];
  const tests = most === undefined ? [] : [`${lower} <= ${literal(type, most)}`];
  if (least !== undefined) {
    const value = literal(type, least);
    const mayBeCut = type.kind === "string" && !isPartition;
    const stem = `left(rtrim(${upper}, ${textLiteral(TRUNCATION_MARKS)}), -1)`;
    tests.push(`(${upper} >= ${value}${mayBeCut ? ` OR starts_with(${value}, ${stem})` : ""})`);
  }
  const test = `CASE WHEN b[1] <= b[2] THEN ${tests.join(" AND ")} ELSE true END`;
  // The lambda gives the bounds a name, so that they are read once.
  return cast(`list_transform([${bounds}], lambda b: ${test})[1]`, { kind: "boolean" });
}
