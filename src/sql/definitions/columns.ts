import type { FormatName } from "../../formats/format.js";
import { PROVIDERS } from "../../formats/providers.js";
import { formatCommented } from "../../model/schema/column-clauses.js";
import { formatName, mapChildren, type Field, type Schema } from "../../model/types/types.js";

/**
 * A column's declaration as the library takes it. As in Spark, Iceberg takes a string for CHAR and VARCHAR, and an int
 * for the smaller integers.
 */
export function declarationFor(format: FormatName, column: Field): string {
  const { substituteTypes, limitsText } = PROVIDERS[format];
  const adapt = (field: Field): Field => {
    const { kind } = field.type;
    const wider = (kind === "byte" || kind === "short") && substituteTypes[kind];
    const type = wider ? { kind: wider } : mapChildren(field.type, adapt);
    return { ...field, type, limit: limitsText ? field.limit : undefined };
  };
  return formatCommented(adapt(column));
}

export function schemaFor(format: FormatName, columns: Schema): string {
  return columns.map((field) => `${formatName(field.name)} ${declarationFor(format, field)}`).join(", ");
}
