import { InputError } from "../../util/errors.js";
import { SPARK_SQL } from "../../util/sql-dialects.js";
import { lexemeAt, unquote } from "../../util/sql-lexer.js";
import { formatName, formatType, isPrimitive, type Field, type Fill, type Identity } from "../types/types.js";
import type { Value } from "../types/values.js";
import { formatValue } from "../values/value-text.js";
import type { SchemaText } from "./schema-text.js";

/** Reads what may follow a column's type: `not null`, a default or `generated`, and last a comment. */
export function readClauses(text: SchemaText, field: Field): Field {
  const fill = text.accept("default") ? readDefault(text) : text.accept("generated") ? readGenerated(text) : undefined;
  const required = field.required || (fill !== undefined && text.acceptAll("not", "null"));
  return withComment(text, { ...field, required, ...(fill && { fill }) });
}

/** Reads the comment that may come last, which a member of a struct can have too. */
export function withComment(text: SchemaText, field: Field): Field {
  const doc = text.accept("comment") ? readComment(text) : undefined;
  return doc ? { ...field, doc } : field;
}

function readDefault(text: SchemaText): Fill {
  return { kind: "default", expression: readExpression(text, /^(,|not|comment)$/i) };
}

/** Reads what follows the word `generated`. */
export function readGenerated(text: SchemaText): Fill {
  const allowsExplicit = text.acceptAll("by", "default");
  if (!allowsExplicit) text.expect("always");
  text.expect("as");
  if (allowsExplicit) text.expect("identity");
  if (allowsExplicit || text.accept("identity")) return readIdentity(text, allowsExplicit);
  text.expect("(");
  const expression = readExpression(text);
  text.expect(")");
  return { kind: "generated", expression };
}

function readIdentity(text: SchemaText, allowsExplicit: boolean): Identity {
  const hasOptions = text.accept("(");
  const start = hasOptions && text.acceptAll("start", "with") ? readLong(text) : 1n;
  const step = hasOptions && text.acceptAll("increment", "by") ? readLong(text) : 1n;
  if (hasOptions) text.expect(")");
  if (step === 0n) throw new InputError(`The increment of an identity column cannot be 0, as it is in ${text.owner}.`);
  return { kind: "identity", start, step, allowsExplicit };
}

function readLong(text: SchemaText): bigint {
  const sign = text.accept("-") ? -1n : 1n;
  const value = /^\d{1,19}$/.test(text.peek() ?? "") ? sign * BigInt(text.peek()!) : undefined;
  if (value === undefined || BigInt.asIntN(64, value) !== value) return text.fail("a whole number that fits a long");
  text.take();
  return value;
}

/** The text up to a parenthesis that it did not open, or up to a token of `end` outside all parentheses. */
function readExpression(text: SchemaText, end?: RegExp): string {
  const { source, offset: start } = text;
  for (let depth = 0; text.offset < source.length;) {
    const lexeme = lexemeAt(source, text.offset, SPARK_SQL);
    if (lexeme.kind === "unclosed") throw new InputError(`A ${lexeme.text} in ${text.owner} is never closed.`);
    if (depth === 0 && (lexeme.text === ")" || end?.test(lexeme.text))) break;
    depth += lexeme.text === "(" ? 1 : lexeme.text === ")" ? -1 : 0;
    text.offset += lexeme.text.length;
  }
  return source.slice(start, text.offset).trim() || text.fail("an expression");
}

function readComment(text: SchemaText): string {
  if (text.peek() !== "'") text.fail("a comment in single quotes");
  const lexeme = lexemeAt(text.source, text.source.indexOf("'", text.offset));
  if (lexeme.kind === "unclosed") throw new InputError(`A comment in ${text.owner} is never closed.`);
  text.offset = lexeme.start + lexeme.text.length;
  return unquote(lexeme.text);
}

/** A field as a schema declares it, apart from its comment: with `char` and `varchar`, and how it is filled in. */
export function formatDeclaration(field: Field): string {
  return [declaredType(field), formatFill(field)].filter(Boolean).join(" ");
}

/** As `formatDeclaration`, with the comments of the field and of its members. */
export function formatCommented(field: Field): string {
  return [declaredType(field, field.required, commentOf), formatFill(field)].join(" ").trim() + commentOf(field);
}

const commentOf = ({ doc }: Field): string => (doc ? ` comment '${doc.replaceAll("'", "''")}'` : "");

function declaredType(field: Field, saysRequired = field.required, after?: (member: Field) => string): string {
  const inner = (child: Field, required = child.required): string => declaredType(child, required, after);
  const { type, limit } = field;
  const spell = (): string => {
    if (limit) return `${limit.kind}(${limit.length})`;
    if (type.kind === "list") return `list<${inner(type.element)}>`;
    if (type.kind === "map") return `map<${inner(type.key, false)}, ${inner(type.value)}>`;
    if (type.kind !== "struct") return formatType(type);
    return `struct<${type.fields.map((it) => `${formatName(it.name)}: ${inner(it)}${after?.(it) ?? ""}`).join(", ")}>`;
  };
  return spell() + (saysRequired ? " not null" : "");
}

/** Empty for a field that the table does not fill in. */
export function formatFill({ fill, type, writeDefault }: Field): string {
  if (fill?.kind === "identity") {
    const when = fill.allowsExplicit ? "by default" : "always";
    return `generated ${when} as identity (start with ${fill.start} increment by ${fill.step})`;
  }
  if (fill) return fill.kind === "default" ? `default ${fill.expression}` : `generated always as (${fill.expression})`;
  if (writeDefault === undefined || !isPrimitive(type)) return "";
  const value = formatValue(type, writeDefault as Value);
  if (type.kind === "binary" || type.kind === "fixed") return `default x'${value}'`;
  const isBare = type.kind !== "string" && /^(-?[\d.]+|true|false)$/.test(value);
  return `default ${isBare ? value : `'${value.replace(/['\\]/g, "\\$&")}'`}`;
}
