import { toHex } from "../../util/bytes.js";
import { UnsupportedError } from "../../util/errors.js";
import type { Field, Type } from "../../model/types/types.js";
import { formatValue } from "../../model/values/value-text.js";
import type { Datum, Value } from "../../model/types/values.js";
import { quoteSparkName, quoteSparkText } from "../../util/sql-fragment.js";

/** Throws an error that names what cannot run on Spark. Such work is never run locally instead. */
export function refuse(what: string, advice = "Use a connection without spark for it."): never {
  throw new UnsupportedError(`${what} cannot run on Spark. ${advice}`);
}

/** A column, or a member of a struct, in Spark's SQL. */
export function sparkPath(path: readonly Field[]): string {
  return path.map(({ name }) => quoteSparkName(name)).join(".");
}

/** A string in Spark's SQL, with control characters and `$` escaped too. */
export function sparkText(text: string): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return quoteSparkText(text).replace(/[\p{Cc}$]/gu, escape);
}

const TYPE_NAMES: Partial<Record<Type["kind"], string>> = {
  boolean: "BOOLEAN",
  byte: "TINYINT",
  short: "SMALLINT",
  int: "INT",
  long: "BIGINT",
  float: "FLOAT",
  double: "DOUBLE",
  date: "DATE",
  timestamp: "TIMESTAMP_NTZ",
  timestamptz: "TIMESTAMP_LTZ",
  string: "STRING",
  uuid: "STRING",
  binary: "BINARY",
  fixed: "BINARY",
  void: "VOID",
};

/** The type in which Spark holds such values. */
export function sparkType(type: Type): string {
  switch (type.kind) {
    case "decimal":
      return `DECIMAL(${type.precision},${type.scale})`;
    case "struct":
      return `STRUCT<${type.fields.map((field) => `${quoteSparkName(field.name)}: ${sparkType(field.type)}`).join(", ")}>`;
    case "list":
      return `ARRAY<${sparkType(type.element.type)}>`;
    case "map":
      return `MAP<${sparkType(type.key.type)}, ${sparkType(type.value.type)}>`;
    default:
      return TYPE_NAMES[type.kind] ?? refuse(`A value of type ${type.kind}`);
  }
}

/** Spark's own cast, which truncates and rounds as Spark does. */
export function sparkCast(sql: string, type: Type): string {
  return `CAST(${sql} AS ${sparkType(type)})`;
}

/** A constant of exactly this type. */
export function sparkLiteral(type: Type, datum: Datum): string {
  if (datum === null || type.kind === "void") return sparkCast("NULL", type);
  const items = datum as readonly Datum[];
  const made = (maker: string, parts: readonly string[]): string => sparkCast(`${maker}(${parts.join(", ")})`, type);
  switch (type.kind) {
    case "struct":
      return made(
        "struct",
        type.fields.map((field, index) => sparkLiteral(field.type, items[index] ?? null)),
      );
    case "list":
      return made(
        "array",
        items.map((item) => sparkLiteral(type.element.type, item)),
      );
    case "map":
      return made(
        "map",
        (items as [Datum, Datum][]).flatMap(([key, value]) => [
          sparkLiteral(type.key.type, key),
          sparkLiteral(type.value.type, value),
        ]),
      );
    case "variant":
      return sparkType(type);
    case "string":
    case "uuid":
      return sparkText(datum as string);
    case "binary":
    case "fixed":
      return `X'${toHex(datum as Uint8Array)}'`;
    default:
      return sparkCast(sparkText(formatValue(type, datum as Value)), type);
  }
}

/** SQL that fails the statement with a message. The pieces are SQL too. */
export function raise(...pieces: string[]): string {
  return `raise_error(concat(${pieces.join(", ")}))`;
}
