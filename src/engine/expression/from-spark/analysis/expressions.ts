// Turns an expression's tree into its type and its SQL. This file resolves names. Operators, functions and casts are
// translated through `typed.ts`.
import { unknownColumn } from "../../../../model/types/schema.js";
import { newField } from "../../../../model/schema/schema-spec.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { InputError, quoted } from "../../../../util/errors.js";
import { schemaIn } from "../syntax/parse.js";
import { anywhere, QUANTIFIED_LIKE, type Expression, type Node } from "../syntax/tree.js";
import * as typed from "../typed.js";
import type { Argument, Operand, Term } from "../typed.js";
import { expandStar, membersOf, readable, sameName } from "./columns.js";
import { bindQuantifiedLike, bindSwitch, padded } from "./comparisons.js";
import type { Context } from "./context.js";
import { bindMembership, bindSubquery } from "./subqueries.js";
import { bindWindow } from "./windows.js";

export const GENERATORS = /^(?:(?:(?:pos)?explode|inline)(?:_outer)?|stack)$/;

export const isAggregate = (node: Expression): boolean =>
  node.kind === "call" &&
  !node.over &&
  (typed.kindOf(node.name) === "aggregate" || /^grouping(?:_id)?$/.test(node.name));

export const bind = (node: Expression, context: Context): Term => typed.asTerm(bindOperand(node, context));

/** A condition that only keeps or drops rows. */
export function bindCondition(node: Expression, context: Context): Term {
  const filters = new Set([node]);
  for (const part of filters)
    if (part.kind === "operator" && (part.name === "and" || part.name === "or"))
      for (const side of part.args) filters.add(side);
  return placed(node, context, () => typed.condition(bindOperand(node, { ...context, filters }), context.clause));
}

/** Gives an error the position of this node, unless it has that of a node inside. */
export function placed<T>({ at }: Expression, { environment: { place } }: Context, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw place ? place(error, at) : error;
  }
}

/** What each node was bound to, since the name of a column can depend on the types inside its expression. */
export const operandsByNode = new WeakMap<Expression, Operand>();

function bindOperand(node: Expression, context: Context): Operand {
  const operand = placed(node, context, () => context.known?.(node) ?? bindNode(node, context));
  operandsByNode.set(node, operand);
  return operand;
}

function bindNode(node: Expression, context: Context): Operand {
  switch (node.kind) {
    case "literal":
      return LITERALS[node.form](node.text);
    case "typed":
      return typed.typedLiteral(node.prefix, node.text);
    case "name":
      return bindName(node.parts, context);
    case "column":
      return readable(node.term);
    case "member":
      return typed.member(bind(node.value, context), node.name);
    case "alias":
      return bindOperand(node.value, context);
    case "cast":
      return typed.castTo(bindOperand(node.value, context), node.type, { orNull: node.orNull });
    case "operator":
      return bindOperator(node, context);
    case "call":
      return bindCall(node, context);
    case "scalar":
    case "exists":
      return bindSubquery(node, context);
    case "in":
      return bindMembership(node, context, bind, false, context.filters?.has(node) ?? false);
    default:
      return unsupported(`${node.kind === "star" ? "a star" : "a lambda"} in this place`);
  }
}

const LITERALS: Record<Node<"literal">["form"], (text: string) => Operand> = {
  null: () => typed.NULL,
  boolean: (text) => typed.booleanLiteral(text === "true"),
  number: typed.numberLiteral,
  string: typed.stringLiteral,
  interval: typed.intervalLiteral,
};

function bindName(parts: readonly string[], context: Context): Operand {
  const found = context.resolve(parts);
  if (found) return readable(found);
  const name = parts.join(".");
  if (/^current_(?:date|timestamp)$/i.test(name)) return typed.call(name.toLowerCase(), []);
  const fields = context.columns
    .filter(({ isMetadata }) => !isMetadata)
    .map((column) => newField(column.name, column.term.type));
  throw new InputError(unknownColumn(fields, name), { column: name });
}

const holdsMembership = anywhere(({ kind }) => kind === "in");
const COMPARISONS = ["=", "<>", "<", "<=", ">", ">=", "<=>", "in", "between"];

function bindOperator(node: Node<"operator">, context: Context): Operand {
  const { name, args } = node;
  const first = args[0]!;
  if (name === "not" && first.kind === "in")
    return bindMembership(first, context, bind, true, context.filters?.has(node) ?? false);
  // Spark's answer for nulls would depend on whether its optimizer moves the NOT to the IN.
  if (name === "not" && holdsMembership(first)) unsupported("NOT around a condition that holds IN (SELECT ...)");
  const operands = args.map((operand) => bindOperand(operand, context));
  if (name === "switch") return bindSwitch(args, operands);
  if (QUANTIFIED_LIKE.test(name)) return bindQuantifiedLike(name, operands);
  if (name === "is") {
    const [value, truth] = [typed.condition(operands[0]!, "IS"), operands[1]!];
    return truth === typed.NULL ? typed.call("isnull", [value]) : typed.call("<=>", [value, truth]);
  }
  return typed.call(name, COMPARISONS.includes(name) ? padded(args, operands) : operands);
}

function bindCall(node: Node<"call">, context: Context): Operand {
  const { name, args } = node;
  if (GENERATORS.test(name)) unsupported(`${name} anywhere but as a whole column of SELECT, or in FROM`);
  // Check the name before the arguments. If it is an unknown aggregate, they would fail with a misleading error about
  // GROUP BY.
  if (!typed.kindOf(name) && !isAggregate(node) && name !== "struct" && name !== "from_json")
    unsupported(`the function ${quoted(name)}`);
  if (node.over)
    return bindAggregate(
      node,
      { ...context, windows: undefined, clause: "a window function" },
      bindWindow(node, context, bind),
    );
  if (isAggregate(node)) {
    if (!context.aggregate) throw new InputError(`The aggregate ${name} cannot be used in ${context.clause}.`);
    return context.aggregate(node);
  }
  if (typed.kindOf(name) === "window") throw new InputError(`${name} needs OVER and a window.`);
  if (node.distinct || node.filter || node.ignoreNulls !== undefined)
    unsupported(`DISTINCT, FILTER or IGNORE NULLS with ${quoted(name)}`);
  if (name === "struct") {
    const members = withoutStars(args, context).flatMap((value, index) => [
      typed.stringLiteral(ownName(value) ?? `col${index + 1}`),
      bindOperand(value, context),
    ]);
    return typed.call("named_struct", members);
  }
  if (name !== "from_json") return typed.call(name, bindArguments(args, context));
  const [text, schema] = args as [Expression, Expression];
  if (args.length !== 2 || schema.kind !== "literal" || schema.form !== "string")
    unsupported("from_json with options, or without a literal schema");
  return typed.fromJson(bind(text, context), schemaIn(schema.text));
}

/** The name that a value has if it is a column or a member, or was given one. */
export function ownName(node: Expression): string | undefined {
  if (node.kind === "name") return node.parts.at(-1);
  return node.kind === "column" || node.kind === "member" || node.kind === "alias" ? node.name : undefined;
}

/** An aggregate, or with `over` a window function. `context` is that of its arguments. */
export function bindAggregate(node: Node<"call">, context: Context, over?: string): Term {
  const { name, args, distinct, ignoreNulls } = node;
  if (typed.kindOf(name) === "scalar") throw new InputError(`${name} is not a window function.`);
  const [first] = args;
  const countsRows = name === "count" && !distinct && args.length === 1 && first?.kind === "star";
  if (countsRows && first.qualifier.length > 0) unsupported("count(table.*)");
  if (name === "count" && !first) throw new InputError("count needs an argument, or a star.");
  const filter = node.filter && typed.condition(bind(node.filter, context), "FILTER");
  return typed.aggregate(name, countsRows ? [] : bindArguments(args, context), { distinct, filter, ignoreNulls, over });
}

const withoutStars = (args: readonly Expression[], context: Context): Expression[] =>
  args.flatMap((value) => (value.kind === "star" ? expandStar(value, context) : value));

function bindArguments(args: readonly Expression[], context: Context): Argument[] {
  return withoutStars(args, context).map((node) => {
    if (node.kind !== "lambda") return bindOperand(node, context);
    const parameterIndex = (name: string): number =>
      node.parameters.findIndex((parameter) => sameName(parameter, name));
    const usesParameter = anywhere((inner) => inner.kind === "name" && parameterIndex(inner.parts[0]!) >= 0);
    const body = (values: readonly Term[]): Operand =>
      bindOperand(node.value, {
        ...context,
        known: (inner) => (usesParameter(inner) ? undefined : context.known?.(inner)),
        resolve: (parts) => {
          const value = values[parameterIndex(parts[0]!)];
          return value ? membersOf(value, parts.slice(1)) : context.resolve(parts);
        },
      });
    return { parameters: node.parameters.length, body };
  });
}
