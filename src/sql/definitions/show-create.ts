import { formatFill } from "../../model/schema/column-clauses.js";
import { splitSortTerm } from "../../model/table/organization.js";
import { formatTransformed, parseTransformed } from "../../model/table/partitioning.js";
import { requirePath } from "../../model/types/schema.js";
import { formatType, type Field, type Schema } from "../../model/types/types.js";
import { quoteSparkName, quoteText, quoteSparkText } from "../../util/sql-fragment.js";
import { sparkTypeName } from "../../model/types/spark-names.js";
import { withPlainStrings } from "../parser/stored-expressions.js";
import type { TableName } from "../tokens/token.js";
import type { FullDefinition } from "./table-definition.js";

/** Words that would start another clause where a column's name is expected. */
const KEYWORDS = /^(check|constraint|primary|foreign|none|if|select|from|with|values|table)$/i;

const nameOf = (name: string): string =>
  /^[a-z_]\w*$/i.test(name) && !KEYWORDS.test(name) ? name : quoteSparkName(name);

/** A type as a definition states it, with NOT NULL and comments inside. `quote` writes a string in the dialect. */
function declaredType({ type, limit }: Field, quote: (text: string) => string): string {
  const inner = (field: Field): string => declaredType(field, quote) + (field.required ? " NOT NULL" : "");
  if (limit) return `${limit.kind.toUpperCase()}(${limit.length})`;
  if (type.kind === "list") return `ARRAY<${inner(type.element)}>`;
  if (type.kind === "map") return `MAP<${declaredType(type.key, quote)}, ${inner(type.value)}>`;
  if (type.kind === "binary" && type.spatial) return formatType(type);
  if (type.kind !== "struct") return sparkTypeName(type).toUpperCase();
  const members = type.fields.map((field) => `${nameOf(field.name)}: ${inner(field)}${commentOf(field, quote)}`);
  return `STRUCT<${members.join(", ")}>`;
}

const commentOf = ({ doc }: Field, quote: (text: string) => string): string => (doc ? ` COMMENT ${quote(doc)}` : "");

/** The CREATE TABLE statement for a table, followed by an ALTER TABLE for each part that CREATE TABLE cannot state. */
export function createStatement(
  name: TableName,
  definition: FullDefinition,
  isSpark: boolean,
  location?: string,
): string {
  const { schema, format, partitionBy, clusterBy, sortBy, identifierFields, comment, innerDefaults } = definition;
  const quote = isSpark ? quoteSparkText : quoteText;
  const expression = (text: string): string => (isSpark ? text : withPlainStrings(text));
  const table = name.isPath ? `${format}.${quoteSparkName(name.parts[0]!)}` : name.parts.map(nameOf).join(".");
  const pathOf = (column: string): string => spell(requirePath(schema, column));
  const column = (field: Field): string => {
    const keywords = /^default|^generated always as(?= \()|^generated .*/;
    const fill = expression(formatFill(field)).replace(keywords, (words) => words.toUpperCase());
    const parts = [nameOf(field.name), declaredType(field, quote), field.required && "NOT NULL", fill];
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
