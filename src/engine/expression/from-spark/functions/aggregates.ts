import { InputError } from "../../../../util/errors.js";
import { childrenOf, isFloating, isInteger, isNumeric } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { cast, textLiteral } from "../../../sql/sql-text.js";
import { convert } from "../core/casts.js";
import { condition, expect, numeric } from "../core/coercion.js";
import { checkOrderable, sortKey } from "../core/comparisons.js";
import { decimalArithmetic, unitsOf } from "../core/decimals.js";
import { literalFlag, literalInteger, literalText, NULL, numberLiteral, stringLiteral } from "../core/literals.js";
import {
  failure,
  memberAt,
  once,
  requiring,
  sqlOf,
  term,
  unlessNull,
  withoutNulls,
  refuseTypes,
  type Term,
} from "../core/term.js";
import { BOOLEAN, decimal, DOUBLE, INT, listOf, LONG, STRING } from "../core/types.js";
import { byName, type Terms } from "./entry.js";

export interface AggregateOptions {
  readonly distinct?: boolean | undefined;
  readonly filter?: Term | undefined;
  readonly ignoreNulls?: boolean | undefined;
  /** The SQL inside `OVER (...)`. */
  readonly over?: string | undefined;
}

export interface Aggregation {
  readonly name: string;
  readonly options: AggregateOptions;
  /** SQL for one of DuckDB's aggregates, with the call's DISTINCT, FILTER and OVER, over the rows that pass `only` too. */
  readonly of: (aggregate: string, args: string, only?: string) => string;
}

export interface Aggregate {
  readonly minArgs: number;
  readonly maxArgs: number;
  translate(terms: Terms, call: Aggregation): Term;
}

const taking = (minArgs: number, maxArgs: number, translate: Aggregate["translate"]): Aggregate => ({
  minArgs,
  maxArgs,
  translate,
});

const count = taking(0, Infinity, (terms, { of }) => {
  const values = sqlOf(terms);
  return term(
    of(
      "count",
      values.length > 1 ? once(values, (...all) => unlessNull(all, `row(${all.join(", ")})`)) : (values[0] ?? "*"),
    ),
    LONG,
  );
});

function total(value: Term, { of }: Aggregation): Term {
  const { type } = value;
  const result =
    type.kind === "decimal" ? decimal(Math.min(type.precision + 10, 38), type.scale) : isInteger(type) ? LONG : DOUBLE;
  const sum = of("sum", isFloating(type) ? cast(value.sql, DOUBLE) : value.sql);
  // DuckDB lets a sum of decimals pass 38 digits.
  return term(type.kind === "decimal" && type.precision > 28 ? cast(sum, STRING) : sum, result);
}

const average = taking(1, 1, ([given], call) => {
  const value = numeric(given, call.name);
  const { type } = value;
  const rows = term(`nullif(${call.of("count", value.sql)}, 0)`, LONG);
  if (type.kind !== "decimal")
    return term(
      `${cast(call.of("sum", isInteger(type) ? value.sql : cast(value.sql, DOUBLE)), DOUBLE)} / ${rows.sql}`,
      DOUBLE,
    );
  const result = decimal(Math.min(type.precision + 4, 38), Math.min(type.scale + 4, 38));
  const sum = total(value, call);
  if (type.precision > 11) return decimalArithmetic("/", sum, rows, false, result);
  // Spark's optimizer averages short decimals in floating point.
  return convert(term(`${cast(unitsOf(sum.sql), DOUBLE)} / ${rows.sql} / 1e${type.scale}`, DOUBLE), result);
});

/** Wrapped in a struct, a null is a value like any other. */
function valueBy(aggregate: string, value: Term, key: Term, { of }: Aggregation): Term {
  return term(memberAt(of(aggregate, `struct_pack(v := ${value.sql}), ${sortKey(key)}`), 0), value.type);
}

const extreme = taking(1, 1, ([value], call) =>
  childrenOf(value.type).length > 0
    ? valueBy(`arg_${call.name}`, value, value, call)
    : term(call.of(call.name, value.sql), value.type),
);

const ignoresNulls = (flag: Term | undefined, { name, options }: Aggregation): boolean =>
  options.ignoreNulls === true || (flag !== undefined && literalFlag(flag, name));

const positional = (end: "first" | "last"): Aggregate =>
  taking(1, 2, ([value, flag], call) => {
    const { over, filter } = call.options;
    const skips = ignoresNulls(flag, call);
    if (over !== undefined && !filter)
      return term(`${end}_value(${value.sql}${skips ? " IGNORE NULLS" : ""}) OVER (${over})`, value.type);
    return term(call.of(end, value.sql, skips ? `${value.sql} IS NOT NULL` : undefined), value.type);
  });

const collected = (value: Term, { of }: Aggregation): string => `coalesce(${withoutNulls(of("list", value.sql))}, [])`;

const collectSet = taking(1, 1, ([value], call) => {
  checkOrderable(value.type, call.name);
  if (/\b(float|double)\b/.test(sparkTypeName(value.type))) refuseTypes(call.name, value.type);
  return term(`list_sort(list_distinct(${collected(value, call)}))`, listOf(value.type));
});

const ofBooleans = (aggregate: string): Aggregate =>
  taking(1, 1, ([value], { name, of }) => term(of(aggregate, condition(value, name).sql), BOOLEAN));

/** DuckDB fails on NaN and the infinities, where Spark gives NaN. */
const statistic = (count: number, aggregate?: string): Aggregate =>
  taking(count, count, (terms, { name, of }) => {
    const values = terms.map((it) => expect(it, DOUBLE, name).sql);
    const finite = values.map((sql) => once([sql], (x) => requiring(`isfinite(${x})`, x, x, `in ${name}`)));
    const result = of(aggregate ?? name, finite.join(", "));
    if (name !== "corr") return term(result, DOUBLE);
    return term(
      once(
        [result, of("regr_count", values.join(", "))],
        (r, rows) =>
          `CASE WHEN ${rows} < 2 THEN NULL WHEN isnan(${r}) THEN ${failure("corr divides by zero.")} ELSE ${r} END`,
      ),
      DOUBLE,
    );
  });

function fractionOf(given: Term, name: string): string {
  const fraction = Number(isNumeric(given.type) ? given.constant : NaN);
  return fraction >= 0 && fraction <= 1
    ? cast(`'${fraction}'`, DOUBLE)
    : unsupported(`${name} without a literal fraction from 0 to 1`);
}

/** Spark's own formula, since DuckDB's rounds differently. */
function percentile(value: Term, fraction: string, call: Aggregation): Term {
  const sql = once([`list_sort(${collected(expect(value, DOUBLE, call.name), call)})`], (list) =>
    once([`(len(${list}) - 1) * ${fraction}`], (at) => {
      const [low, high] = ["floor", "ceil"].map(
        (round) => `list_extract(${list}, ${cast(`${round}(${at})`, LONG)} + 1)`,
      );
      return `CASE WHEN ${low} = ${high} THEN ${low} ELSE (ceil(${at}) - ${at}) * ${low} + (${at} - floor(${at})) * ${high} END`;
    }),
  );
  return term(sql, DOUBLE);
}

export const AGGREGATES = byName<Aggregate>({
  count,
  count_if: taking(1, 1, ([test], { name, of }) =>
    term(of("count", `nullif(${condition(test, name).sql}, false)`), LONG),
  ),
  sum: taking(1, 1, ([value], call) => total(numeric(value, call.name), call)),
  "avg mean": average,
  "min max": extreme,
  "min_by max_by": taking(2, 2, ([value, key], call) => valueBy(`arg_${call.name.slice(0, 3)}`, value, key, call)),
  "first first_value any_value": positional("first"),
  "last last_value": positional("last"),
  "collect_list array_agg": taking(1, 1, ([value], call) => term(collected(value, call), listOf(value.type))),
  collect_set: collectSet,
  "listagg string_agg": taking(1, 2, ([value, between = stringLiteral("")], { name, of }) => {
    const text = value.type.kind === "binary" ? refuseTypes(name, value.type) : expect(value, STRING, name);
    return term(of("string_agg", `${text.sql}, ${textLiteral(literalText(between, name, "separator"))}`), STRING);
  }),
  "bool_and every": ofBooleans("bool_and"),
  "bool_or any some": ofBooleans("bool_or"),
  "bit_and bit_or bit_xor": taking(1, 1, ([{ sql, type }], { name, of }) =>
    isInteger(type) ? term(of(name, sql), type) : refuseTypes(name, type),
  ),
  "stddev std stddev_samp": statistic(1, "stddev_samp"),
  "variance var_samp": statistic(1, "var_samp"),
  "stddev_pop var_pop": statistic(1),
  "corr covar_pop covar_samp": statistic(2),
  median: taking(1, 1, ([value], call) => percentile(value, "0.5e0", call)),
  percentile: taking(2, 2, ([value, fraction], call) => percentile(value, fractionOf(fraction, call.name), call)),
});

const windowed = (args: string, { name, options }: Aggregation): string =>
  `${name}(${args}${options.ignoreNulls ? " IGNORE NULLS" : ""}) OVER (${options.over})`;

function positive(given: Term, name: string): number {
  const number = literalInteger(given, name, "number");
  if (number < 1) throw new InputError(`${name} needs a number above 0.`);
  return number;
}

export const WINDOWS = byName<Aggregate>({
  "row_number rank dense_rank": taking(0, 0, (_, call) => term(windowed("", call), INT)),
  "percent_rank cume_dist": taking(0, 0, (_, call) => term(windowed("", call), DOUBLE)),
  ntile: taking(1, 1, ([buckets], call) => term(windowed(String(positive(buckets, call.name)), call), INT)),
  nth_value: taking(2, 2, ([value, nth], call) =>
    term(windowed(`${value.sql}, ${positive(nth, call.name)}`, call), value.type),
  ),
  "lag lead": taking(1, 3, ([value, offset = numberLiteral("1"), otherwise = NULL], call) => {
    const steps = literalInteger(offset, call.name, "offset");
    if (call.options.ignoreNulls && steps <= 0) unsupported(`${call.name} with IGNORE NULLS and an offset below 1`);
    return term(windowed(`${value.sql}, ${steps}, ${expect(otherwise, value.type, call.name).sql}`, call), value.type);
  }),
});
