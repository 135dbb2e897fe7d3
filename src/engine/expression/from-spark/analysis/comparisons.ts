import { unsupported } from "../../../../model/values/spark-tokens.js";
import { QUANTIFIED_LIKE, type Expression } from "../syntax/tree.js";
import { asTerm, call, isRandom, once, stringLiteral, type Operand, type Term } from "../typed.js";
import type { ColumnTerm } from "./context.js";

/** `CASE subject WHEN ...`. */
export function bindSwitch(
  [first, ...nodes]: readonly Expression[],
  [given, ...branches]: readonly Operand[],
): Operand {
  return withSubject(given!, branches, (subject) => {
    const args = branches.map((branch, index) => {
      const isTest = index % 2 === 0 && index < branches.length - 1;
      return isTest ? call("=", padded([first!, nodes[index]!], [subject, branch])) : branch;
    });
    return asTerm(call("case", args));
  });
}

/** `NOT LIKE ANY` negates each test, and not the whole. */
export function bindQuantifiedLike(name: string, [given, ...patterns]: readonly Operand[]): Operand {
  const [, not, like, quantifier] = QUANTIFIED_LIKE.exec(name)!;
  return withSubject(given!, patterns, (subject) => {
    const tests = patterns.map((pattern) => call(like!, [subject, pattern])).map((it) => (not ? call(not, [it]) : it));
    return asTerm(tests.length === 1 ? tests[0]! : call(quantifier === "all" ? "and" : "or", tests));
  });
}

/** A subject that is long or random is written once, however many of `others` it is compared with. */
function withSubject(given: Operand, others: readonly Operand[], build: (subject: Operand) => Term): Term {
  const isRepeatable = given.sql.length < LONG_SUBJECT && !isRandom(given.sql);
  // A lambda, by which `once` shares a value, can hold neither a subquery nor a window.
  if (isRepeatable || others.some(({ sql }) => /\((?:SELECT|WITH) | OVER \(/.test(sql))) return build(given);
  let result!: Term;
  const sql = once([given.sql], (name) => (result = build({ ...given, sql: name })).sql);
  return { ...result, sql };
}

const LONG_SUBJECT = 200;

/** Spark pads `char` columns, and the constants that they are compared with, to one length. */
export function padded(nodes: readonly Expression[], operands: readonly Operand[]): readonly Operand[] {
  const charsOf = (index: number): number | undefined =>
    nodes[index]!.kind === "name" ? (operands[index] as ColumnTerm).chars : undefined;
  if (!nodes.some((_, index) => charsOf(index))) return operands;
  const lengths = nodes.map(
    (node, index) => charsOf(index) ?? (node.kind === "literal" && node.form === "string" ? [...node.text].length : -1),
  );
  if (lengths.includes(-1))
    unsupported("a comparison of a char column with anything but a string literal or another such column");
  const most = lengths.reduce((a, b) => Math.max(a, b));
  return nodes.map((node, index) => {
    const spaces = " ".repeat(most - lengths[index]!);
    if (node.kind === "literal") return stringLiteral(node.text + spaces);
    return spaces ? call("concat", [operands[index]!, stringLiteral(spaces)]) : operands[index]!;
  });
}
