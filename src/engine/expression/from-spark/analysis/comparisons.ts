import { unsupported } from "../../../../model/values/spark-tokens.js";
import type { Expression } from "../syntax/tree.js";
import { asTerm, call, once, stringLiteral, type Operand, type Term } from "../typed.js";
import type { ColumnTerm } from "./context.js";

/** `CASE subject WHEN ...`. A subject that is computed is written once, however many branches there are. */
export function bindSwitch(
  [first, ...nodes]: readonly Expression[],
  [given, ...branches]: readonly Operand[],
): Operand {
  const choose = (subject: Operand): Term => {
    const args = branches.map((branch, index) => {
      const isTest = index % 2 === 0 && index < branches.length - 1;
      return isTest ? call("=", padded([first!, nodes[index]!], [subject, branch])) : branch;
    });
    return asTerm(call("case", args));
  };
  // A lambda, by which `once` shares a value, can hold neither a subquery nor a window.
  if (given!.sql.length < LONG_SUBJECT || branches.some(({ sql }) => /\((?:SELECT|WITH) | OVER \(/.test(sql)))
    return choose(given!);
  let result!: Term;
  const sql = once([given!.sql], (name) => (result = choose({ ...given!, sql: name })).sql);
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

/** Rows such as `(a, b)` are compared by position, so their members are given the same names. */
export function byPosition(nodes: readonly Expression[]): readonly Expression[] {
  const rows = nodes.flatMap((node) => (node.kind === "call" && node.name === "struct" ? node : []));
  if (rows.length < nodes.length) return nodes;
  return rows.map((row) => ({
    ...row,
    args: row.args.map((value, index): Expression => ({ kind: "alias", value, name: `col${index + 1}`, at: value.at })),
  }));
}
