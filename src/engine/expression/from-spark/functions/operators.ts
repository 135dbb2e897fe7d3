import { childrenOf, isInteger } from "../../../../model/types/types.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { textLiteral } from "../../../sql/sql-text.js";
import { arithmetic } from "../core/arithmetic.js";
import { asSparkSees, convert } from "../core/casts.js";
import { condition, expect, numeric, unify, unifyCompared, unifyStrictly } from "../core/coercion.js";
import { checkOrderable, choose, compare, connect } from "../core/comparisons.js";
import { negated, timeArithmetic } from "../core/intervals.js";
import { NULL, numberLiteral } from "../core/literals.js";
import {
  asTerm,
  hasSubquery,
  isInterval,
  once,
  sqlOf,
  term,
  truth,
  refuseTypes,
  type Argument,
  type Operand,
  type Term,
} from "../core/term.js";
import { INT, isTemporal, LONG, sparkType, STRING } from "../core/types.js";
import { entry, type Entries, type Entry } from "./entry.js";

const operand = (value: Argument): Operand => (isInterval(value) ? value : asSparkSees(asTerm(value)));
const isTimed = (value: Operand): boolean => isInterval(value) || isTemporal(value.type);

function sign(value: Operand, name: string): Operand {
  if (isInterval(value)) return name === "-" ? negated(value) : value;
  const { sql, type } = numeric(value, name);
  return term(name === "-" ? `(- ${sql})` : sql, type);
}

const calculation = (minArgs: number, operator?: string): Entry => ({
  minArgs,
  maxArgs: 2,
  translate(args, name) {
    const [left, right] = args.map(operand) as [Operand, Operand?];
    if (!right) return sign(left, name);
    if (isTimed(left) || isTimed(right)) return timeArithmetic(operator ?? name, left, right);
    return arithmetic(operator ?? name, asTerm(left), asTerm(right));
  },
});

const tryArithmetic = (operator: string): Entry => entry(2, 2, ([a, b]) => arithmetic(operator, a, b, true));

const bitwise = (sql: (a: string, b: string) => string): Entry =>
  entry(2, 2, (terms, name) => {
    const [a, b] = unify(terms) as [Term, Term];
    return isInteger(a.type) ? term(sql(a.sql, b.sql), a.type) : refuseTypes(name, a.type);
  });

/** Java shifts by the count's lowest bits, and lets bits fall off the end. */
const shifting = (direction: "left" | "right" | "unsigned"): Entry =>
  entry(2, 2, ([value, count], name) => {
    const [type, bits] = value.type.kind === "long" ? [LONG, 64n] : [INT, 32n];
    const by = `(${expect(count, INT, name).sql} & ${bits - 1n})`;
    const { sql } = expect(value, type, name);
    if (direction === "right") return term(`${sql} >> ${by}`, type);
    const unsigned = `(CAST(${sql} AS HUGEINT) & ${2n ** bits - 1n})`;
    const shifted = `(${unsigned} ${direction === "left" ? "* (CAST(1 AS HUGEINT) <<" : ">> ("} ${by}))`;
    return term(`xor(${shifted} & ${2n ** bits - 1n}, ${2n ** (bits - 1n)}) - ${2n ** (bits - 1n)}`, type);
  });

const within = entry(2, Infinity, (terms, name) => {
  const [item, ...list] = unifyCompared(terms) as [Term, ...Term[]];
  checkOrderable(item.type, name);
  return truth(`${item.sql} IN (${sqlOf(list).join(", ")})`);
});

const between: Entry = {
  minArgs: 3,
  maxArgs: 3,
  translate(args) {
    const [value, low, high] = args.map(operand) as [Operand, Operand, Operand];
    const test = (sql: string): string =>
      `${compare(">=", { ...value, sql }, low).sql} AND ${compare("<=", { ...value, sql }, high).sql}`;
    return truth(reusing(value.sql, [low, high], test));
  },
};

/** As `once` for one value, beside others that cannot stand in a lambda if they are subqueries. */
function reusing(sql: string, others: readonly Operand[], body: (name: string) => string): string {
  return others.some((it) => hasSubquery(it.sql)) ? body(sql) : once([sql], body);
}

const unified = (minArgs: number, maxArgs: number, sql: string): Entry =>
  entry(minArgs, maxArgs, (terms) => {
    const values = unify(terms);
    return term(`${sql}(${sqlOf(values).join(", ")})`, values[0]!.type);
  });

const extreme = entry(2, Infinity, (terms, name) => {
  const values = unifyStrictly(terms, name);
  const { type } = values[0]!;
  return childrenOf(type).length > 0 ? refuseTypes(name, type) : term(`${name}(${sqlOf(values).join(", ")})`, type);
});

const caseWhen = entry(2, Infinity, (terms) => {
  const pairs = Array.from({ length: terms.length >> 1 }, (_, i) => [terms[2 * i]!, terms[2 * i + 1]!] as const);
  return choose(pairs, terms.length % 2 ? terms.at(-1)! : NULL);
});

function nullIf(a: Term, b: Term): Term {
  return term(
    reusing(a.sql, [b], (sql) => `CASE WHEN ${compare("=", { ...a, sql }, b).sql} THEN NULL ELSE ${sql} END`),
    a.type,
  );
}

const nullTest = (test: string): Entry => ({
  minArgs: 1,
  maxArgs: 1,
  translate: ([value]) => truth(`${operand(value!).sql} ${test}`),
});

export const OPERATORS: Entries = {
  "+ -": calculation(1),
  "* / % div": calculation(2),
  mod: calculation(2, "%"),
  negative: entry(1, 1, ([value]) => sign(value, "-")),
  positive: entry(1, 1, ([value]) => sign(value, "+")),
  try_add: tryArithmetic("+"),
  try_subtract: tryArithmetic("-"),
  try_multiply: tryArithmetic("*"),
  try_divide: tryArithmetic("/"),
  try_mod: tryArithmetic("%"),
  "&": bitwise((a, b) => `${a} & ${b}`),
  "|": bitwise((a, b) => `${a} | ${b}`),
  "^": bitwise((a, b) => `xor(${a}, ${b})`),
  "~": entry(1, 1, ([{ sql, type }], name) => (isInteger(type) ? term(`~ ${sql}`, type) : refuseTypes(name, type))),
  "<< shiftleft": shifting("left"),
  ">> shiftright": shifting("right"),
  ">>> shiftrightunsigned": shifting("unsigned"),

  "= == <> != < <= > >= <=>": {
    minArgs: 2,
    maxArgs: 2,
    translate: ([a, b], name) => compare(name, operand(a!), operand(b!)),
  },
  equal_null: entry(2, 2, ([a, b]) => compare("<=>", a, b)),
  "and or": entry(1, Infinity, (terms, name) =>
    connect(
      name === "or" ? "OR" : "AND",
      terms.map((it) => condition(it, name.toUpperCase())),
    ),
  ),
  not: entry(1, 1, ([value]) => truth(`NOT ${condition(value, "NOT").sql}`)),
  in: within,
  between,
  isnull: nullTest("IS NULL"),
  isnotnull: nullTest("IS NOT NULL"),

  case: caseWhen,
  if: { ...caseWhen, minArgs: 3, maxArgs: 3 },
  coalesce: unified(1, Infinity, "coalesce"),
  "nvl ifnull": unified(2, 2, "coalesce"),
  nvl2: entry(3, 3, ([value, then, otherwise]) => choose([[truth(`${value.sql} IS NOT NULL`), then]], otherwise)),
  nullif: entry(2, 2, ([a, b]) => nullIf(a, b)),
  nullifzero: entry(1, 1, ([value]) => nullIf(value, numberLiteral("0"))),
  zeroifnull: entry(1, 1, ([value], name) => unified(2, 2, "coalesce").translate([value, numberLiteral("0")], name)),
  "greatest least": extreme,
  typeof: entry(1, 1, ([{ type }]) => term(textLiteral(sparkTypeName(type)), STRING)),
  "boolean tinyint smallint int bigint float double decimal string binary date timestamp": entry(
    1,
    1,
    ([value], name) => convert(value, sparkType(name, [])),
  ),
};
