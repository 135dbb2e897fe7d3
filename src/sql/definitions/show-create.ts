import { formatFill } from "../../model/schema/column-clauses.js";
import { splitSortTerm } from "../../model/table/organization.js";
import { formatTransformed, parseTransformed } from "../../model/table/partitioning.js";
import { requirePath } from "../../model/types/schema.js";
import { formatType, type Field, type Schema } from "../../model/types/types.js";
import type { TableName } from "../tokens/cursor.js";
import { backticked, plainString, sparkString, withPlainStrings } from "../parser/stored-expressions.js";
import type { WholeDefinition } from "./table-definition.js";

const SPARK_NAMES: Readonly<Record<string, string>> = {
  byte: "tinyint",
  short: "smallint",
  long: "bigint",
  timestamp: "timestamp_ntz",
  timestamptz: "timestamp",
};

/** Words that would start another clause where a column's name is expected. */
const KEYWORDS = /^(check|constraint|primary|foreign|none|if|select|from|with|values|table)$/i;

const nameOf = (name: string): string => (/^[a-z_]\w*$/i.test(name) && !KEYWORDS.test(name) ? name : backticked(name));

/** A type as Spark's DESCRIBE shows it. With `quote`, as a definition states it: with NOT NULL and comments inside. */
export function sparkType({ type, limit }: Field, quote?: (text: string) => string): string {
  const word = (text: string): string => (quote ? text.toUpperCase() : text);
  const inner = (field: Field): string => sparkType(field, quote) + (quote && field.required ? " NOT NULL" : "");
  const comma = quote ? ", " : ",";
  if (limit && quote) return word(`${limit.kind}(${limit.length})`);
  if (type.kind === "list") return `${word("array")}<${inner(type.element)}>`;
  if (type.kind === "map") return `${word("map")}<${sparkType(type.key, quote)}${comma}${inner(type.value)}>`;
  if (type.kind === "binary" && type.spatial) return formatType(type);
  if (type.kind !== "struct") return word(SPARK_NAMES[type.kind] ?? formatType(type));
  const member = (field: Field): string =>
    quote ? `${nameOf(field.name)}: ${inner(field)}${commentOf(field, quote)}` : `${field.name}:${inner(field)}`;
  return `${word("struct")}<${type.fields.map(member).join(comma)}>`;
}

const commentOf = ({ doc }: Field, quote: (text: string) => string): string => (doc ? ` COMMENT ${quote(doc)}` : "");

/** The statement that makes the table, followed by those for what CREATE TABLE cannot say. */
export function createStatement(
  name: TableName,
  definition: WholeDefinition,
  isSpark: boolean,
  location?: string,
): string {
  const { schema, format, partitionBy, clusterBy, sortBy, identifierFields, comment, innerDefaults } = definition;
  const quote = isSpark ? sparkString : plainString;
  const expression = (text: string): string => (isSpark ? text : withPlainStrings(text));
  const table = name.isPath ? `${format}.${backticked(name.parts[0]!)}` : name.parts.map(nameOf).join(".");
  const pathOf = (column: string): string => spell(requirePath(schema, column));
  const column = (field: Field): string => {
    const keywords = /^default|^generated always as(?= \()|^generated .*/;
    const fill = expression(formatFill(field)).replace(keywords, (words) => words.toUpperCase());
    const parts = [nameOf(field.name), sparkType(field, quote), field.required && "NOT NULL", fill];
    return parts.filter(Boolean).join(" ") + commentOf(field, quote);
  };
  const properties = Object.entries(definition.properties)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, value]) => `${quote(key)} = ${quote(value)}`);
  const create = [
    `CREATE TABLE ${table} (\n  ${schema.map(column).join(",\n  ")})`,
    `USING ${format}`,
    partitionBy.length > 0 && `PARTITIONED BY (${partitionBy.map((term) => termOf(term, schema)).join(", ")})`,
    clusterBy && `CLUSTER BY (${clusterBy.map(pathOf).join(", ")})`,
    comment && `COMMENT ${quote(comment)}`,
    location && `LOCATION ${quote(location)}`,
    properties.length > 0 && `TBLPROPERTIES (\n  ${properties.join(",\n  ")})`,
  ];
  const alterations = [
    sortBy && `WRITE LOCALLY ORDERED BY ${sortBy.map((term) => sortTermOf(term, schema)).join(", ")}`,
    identifierFields && `SET IDENTIFIER FIELDS ${identifierFields.map(pathOf).join(", ")}`,
    ...Object.entries(innerDefaults).map(
      ([path, value]) => `ALTER COLUMN ${pathOf(path)} SET DEFAULT ${expression(value)}`,
    ),
  ];
  const later = alterations.flatMap((words) => (words ? `ALTER TABLE ${table} ${words}` : []));
  return [create.filter(Boolean).join("\n"), ...later].join(";\n");
}

const spell = (path: readonly Field[]): string => path.map(({ name }) => nameOf(name)).join(".");

function termOf(term: string, schema: Schema): string {
  const { path, transform } = parseTransformed(term, schema, "partition");
  return formatTransformed(transform, spell(path));
}

function sortTermOf(term: string, schema: Schema): string {
  if (schema.some(({ name }) => name === term)) return nameOf(term);
  const { subject, descending, nullsFirst } = splitSortTerm(term);
  const nulls = nullsFirst === descending ? ` NULLS ${nullsFirst ? "FIRST" : "LAST"}` : "";
  return termOf(subject, schema) + (descending ? " DESC" : "") + nulls;
}
