// Both engines put NaN above every number and equal to itself, take -0.0 for 0.0, and compare text by its bytes.
import { childrenOf, type Field, type Type } from "../../../../model/types/types.js";
import { comparable, condition, unify } from "./coercion.js";
import { isMonthly } from "./intervals.js";
import {
  asTerm,
  eachItem,
  hasSubquery,
  isInterval,
  isRandom,
  memberAt,
  once,
  sqlOf,
  term,
  truth,
  unlessNull,
  refuseTypes,
  type Operand,
  type Term,
} from "./term.js";

export function checkOrderable(type: Type, owner: string): void {
  if (type.kind === "map" || type.kind === "variant") refuseTypes(owner, type);
  for (const child of childrenOf(type)) checkOrderable(child.type, owner);
}

/** SQL that DuckDB orders as Spark orders the term. Inside an array or a struct, Spark puts nulls first. */
export function sortKey({ sql, type }: Term): string {
  checkOrderable(type, "ordering");
  const ranked = (item: string, field: Field): string =>
    `${item} IS NOT NULL, ${sortKey({ sql: item, type: field.type })}`;
  if (type.kind === "list") return eachItem(sql, (item) => `row(${ranked(item, type.element)})`);
  if (type.kind !== "struct") return sql;
  return once([sql], (x) =>
    unlessNull([x], `row(${type.fields.map((field, index) => ranked(memberAt(x, index), field)).join(", ")})`),
  );
}

const SPELLINGS = new Map(Object.entries({ "<=>": "IS NOT DISTINCT FROM", "==": "=", "!=": "<>" }));

export function compare(operator: string, left: Operand, right: Operand): Term {
  const spelled = SPELLINGS.get(operator) ?? operator;
  if (isInterval(left) && isInterval(right) && isMonthly(left.interval) === isMonthly(right.interval)) {
    return truth(`${left.sql} ${spelled} ${right.sql}`);
  }
  const sides = comparable(asTerm(left), asTerm(right));
  checkOrderable(sides[0].type, operator);
  return truth((/^[<>]=?$/.test(operator) ? sides.map(sortKey) : sqlOf(sides)).join(` ${spelled} `));
}

/** Above this length a side of AND or OR is not written twice. */
const MAX_REPEATED = 2000;

/** A side that can fail is evaluated only if those before it do not decide, so `b <> 0 AND a / b > 1` is safe. */
export function connect(operator: "AND" | "OR", terms: readonly Term[]): Term {
  const guarded = terms.findLastIndex(({ fallible }) => fallible);
  const sides = sqlOf(terms);
  const all = sides.join(` ${operator} `);
  if (guarded < 1) return truth(all);
  const decisive = operator === "OR";
  const step = (side: string): string => `WHEN ${side} = ${decisive} THEN ${decisive}`;
  if (isRandom(all) || (all.length > MAX_REPEATED && !hasSubquery(all))) return shortCircuit(operator, sides, step);
  // The sides that cannot fail also stand outside the CASE, where joins and pruning can use them.
  const outside = sqlOf(terms.filter(({ fallible }, index) => index === 0 || !fallible));
  const inside = sqlOf(terms.filter(({ fallible }, index) => index > 0 && fallible));
  const ordered = `CASE ${sides.slice(0, guarded).map(step).join(" ")} ELSE ${inside.join(` ${operator} `)} END`;
  return truth([...outside, ordered].join(` ${operator} `));
}

function shortCircuit(operator: string, sides: readonly string[], step: (side: string) => string): Term {
  if (sides.length === 1) return truth(sides[0]!);
  const half = sides.length >> 1;
  const [first, rest] = [sides.slice(0, half), sides.slice(half)].map((part) => shortCircuit(operator, part, step).sql);
  return truth(once([first!], (x) => `CASE ${step(x)} ELSE ${x} ${operator} ${rest} END`));
}

export function choose(branches: readonly (readonly [when: Term, then: Term])[], otherwise: Term): Term {
  const results = unify([...branches.map(([, result]) => result), otherwise]);
  const steps = branches.map(([when], i) => `WHEN ${condition(when, "WHEN").sql} THEN ${results[i]!.sql}`);
  return term(`CASE ${steps.join(" ")} ELSE ${results.at(-1)!.sql} END`, results[0]!.type);
}
