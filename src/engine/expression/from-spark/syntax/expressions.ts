// Each function reads one level of Spark's precedence, from the lowest to the highest.
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { InputError } from "../../../../util/errors.js";
import { EMPTY_LIST } from "../../../../util/sql-fragment.js";
import { parseAliased, parseCall } from "./calls.js";
import { boundValue, literal, parseLiteral, parseString } from "./literals.js";
import type { Reader } from "./reader.js";
import { QUANTIFIED_LIKE, type Expression } from "./tree.js";
import { parseType } from "./types.js";

const operator = (name: string, args: readonly Expression[], at = args[0]!.at): Expression => ({
  kind: "operator",
  name,
  args,
  at,
});

const joined = (name: string, args: Expression[]): Expression => (args.length > 1 ? operator(name, args) : args[0]!);

export function parseExpression(reader: Reader): Expression {
  const conjunction = (): Expression =>
    joined(
      "and",
      reader.list(() => parseNot(reader), "AND"),
    );
  return joined("or", reader.list(conjunction, "OR"));
}

function parseNot(reader: Reader): Expression {
  const { at } = reader;
  if (reader.oneOf("NOT", "!")) return operator("not", [reader.deeper(() => parseNot(reader))], at);
  const value = parseValue(reader);
  if (reader.accept("IS")) return parseIs(reader, value);
  const negated = /^(?:BETWEEN|IN|I?LIKE|RLIKE|REGEXP)$/.test(reader.word(1)) && reader.accept("NOT");
  const predicate = parsePredicate(reader, value, negated);
  const hasOwnNot = predicate.kind === "operator" && QUANTIFIED_LIKE.test(predicate.name);
  return negated && !hasOwnNot ? operator("not", [predicate]) : predicate;
}

function parseIs(reader: Reader, value: Expression): Expression {
  const negated = reader.accept("NOT");
  if (reader.accept("NULL")) return operator(negated ? "isnotnull" : "isnull", [value]);
  const truth = reader.oneOf("TRUE", "FALSE", "UNKNOWN");
  if (truth) {
    const test = operator("is", [
      value,
      literal(truth === "UNKNOWN" ? "null" : "boolean", truth.toLowerCase(), value.at),
    ]);
    return negated ? operator("not", [test]) : test;
  }
  reader.expect("DISTINCT", "FROM");
  const same = operator("<=>", [value, parseValue(reader)]);
  return negated ? same : operator("not", [same]);
}

function parsePredicate(reader: Reader, value: Expression, negated: boolean): Expression {
  const word = reader.oneOf("BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP");
  if (!word) return value;
  if (word === "IN") return parseIn(reader, value);
  if (word === "RLIKE" || word === "REGEXP") return operator("rlike", [value, parseValue(reader)]);
  if (word === "BETWEEN") {
    const lower = parseValue(reader);
    reader.expect("AND");
    return operator("between", [value, lower, parseValue(reader)]);
  }
  const name = word.toLowerCase();
  const quantifier = reader.word(1) === "(" ? reader.oneOf("ANY", "SOME", "ALL") : undefined;
  if (quantifier) {
    const patterns = reader.parenthesizedList(() => reader.expression());
    return operator(`${negated ? "not" : ""}${name}${quantifier === "ALL" ? "all" : "any"}`, [value, ...patterns]);
  }
  const args = [value, parseValue(reader)];
  if (reader.accept("ESCAPE")) args.push(literal("string", parseString(reader), reader.at));
  return operator(name, args);
}

function parseIn(reader: Reader, value: Expression): Expression {
  const { at } = value;
  // The `sql` tag writes this for an empty array.
  if (reader.accept("(", ...EMPTY_LIST.toUpperCase().split(" "), ")")) return literal("boolean", "false", at);
  if (reader.seesSubquery()) {
    const args = value.kind === "call" && value.name === "struct" ? value.args : [value];
    return { kind: "in", args, query: reader.parenthesized(() => reader.query()), at };
  }
  // After `IN` or `IN (`, a bound array is the items of the list.
  const bound = (): Expression[] | undefined => {
    const items = reader.peek()?.value;
    if (!Array.isArray(items)) return undefined;
    reader.next++;
    return Array.from(items, (item) => boundValue(reader, item, at));
  };
  const written = (): Expression[] => reader.list(() => reader.expression());
  const items = bound() ?? reader.parenthesized(() => bound() ?? written());
  return items.length > 0 ? operator("in", [value, ...items]) : literal("boolean", "false", at);
}

const LEVELS = [
  ["=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>", "!<", "!>"],
  ["|"],
  ["^"],
  ["&"],
  ["<<", ">>", ">>>"],
  ["+", "-", "||"],
  ["*", "/", "%", "DIV"],
];
const PRECEDENCE = new Map(LEVELS.flatMap((symbols, level) => symbols.map((symbol) => [symbol, level] as const)));
const SPELLINGS = new Map(Object.entries({ "!<": ">=", "!>": "<=", "==": "=", "!=": "<>", DIV: "div" }));

/** Reads the operators that bind at least as tightly as `least`. */
function parseValue(reader: Reader, least = 0): Expression {
  return reader.chain(parseUnary(reader), (left) => {
    let arrows = 0;
    while (arrows < 3 && reader.word(arrows) === ">") arrows++;
    const symbol = arrows > 1 ? ">".repeat(arrows) : reader.word();
    const level = PRECEDENCE.get(symbol);
    if (level === undefined || level < least) return undefined;
    if (arrows > 1) reader.next += arrows;
    else reader.accept(symbol);
    return operator(SPELLINGS.get(symbol) ?? symbol, [left, parseValue(reader, level + 1)]);
  });
}

function parseUnary(reader: Reader): Expression {
  const { at } = reader;
  const constant = parseLiteral(reader);
  const sign = constant ? undefined : reader.oneOf("-", "+", "~");
  if (sign) return operator(sign, [reader.deeper(() => parseUnary(reader))], at);
  return reader.chain(constant ?? parsePrimary(reader), (value): Expression | undefined => {
    if (reader.accept("::")) return { kind: "cast", value, type: parseType(reader), orNull: false, at };
    if (reader.accept(".")) return { kind: "member", value, name: reader.identifier(), at };
    reader.refuse("COLLATE");
    if (reader.sees(":")) unsupported("a path after a colon");
    if (!reader.accept("[")) return undefined;
    const index = reader.expression();
    reader.expect("]");
    return operator("[]", [value, index]);
  });
}

function parsePrimary(reader: Reader): Expression {
  const { at } = reader;
  if (reader.sees("*")) return parseStar(reader, [], at);
  // The `sql` tag writes an array in square brackets.
  if (reader.sees("[") && (reader.peek(1)?.kind === "value" || /^[[\]]$/.test(reader.word(1))) && reader.accept("[")) {
    const args = reader.sees("]") ? [] : reader.list(() => reader.expression());
    reader.expect("]");
    return { kind: "call", name: "array", args, at };
  }
  if (reader.seesSubquery()) return { kind: "scalar", query: reader.parenthesized(() => reader.query()), at };
  const isList = reader.sees("(");
  if (isList ? reader.wordAfterBrackets() === "->" : reader.word(1) === "->") {
    const parameters = isList ? reader.identifiers() : [reader.identifier()];
    reader.expect("->");
    return { kind: "lambda", parameters, value: reader.expression(), at };
  }
  if (isList) {
    const args = reader.parenthesizedList(() => parseAliased(reader));
    return args.length > 1 ? { kind: "call", name: "struct", args, isRow: true, at } : args[0]!;
  }
  if (reader.sees(":") && reader.seesIdentifier(1))
    throw new InputError(`No value was given for :${reader.peek(1)!.text}.`);
  if (!reader.seesIdentifier() || reader.sees("SELECT")) reader.fail("an expression");
  if (reader.accept("CASE")) return parseCase(reader, at);
  if (reader.accept("EXISTS", "(")) {
    reader.next--;
    if (reader.seesSubquery()) return { kind: "exists", query: reader.parenthesized(() => reader.query()), at };
    reader.next--;
  }
  if (reader.word(1) === "(") return parseCall(reader, parseValue);
  const parts = reader.path();
  if (reader.sees("(")) unsupported(`the function ${parts.join(".")}`);
  return reader.sees(".", "*") && reader.accept(".") ? parseStar(reader, parts, at) : { kind: "name", parts, at };
}

function parseStar(reader: Reader, qualifier: string[], at: number): Expression {
  reader.expect("*");
  const hasExceptions = reader.sees("EXCEPT", "(") && reader.seesIdentifier(2) && reader.word(2) !== "SELECT";
  const except = hasExceptions && reader.accept("EXCEPT") ? reader.parenthesizedList(() => reader.path()) : [];
  return { kind: "star", qualifier, except, at };
}

function parseCase(reader: Reader, at: number): Expression {
  const subject = reader.sees("WHEN") ? undefined : reader.expression();
  reader.expect("WHEN");
  const branches = reader.list(() => {
    const when = reader.expression();
    reader.expect("THEN");
    return [when, reader.expression()];
  }, "WHEN");
  const otherwise = reader.accept("ELSE") ? [reader.expression()] : [];
  reader.expect("END");
  const args = [...branches.flat(), ...otherwise];
  return subject ? operator("switch", [subject, ...args], at) : operator("case", args, at);
}
