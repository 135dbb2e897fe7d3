import { isPrimitive, type Field, type Schema } from "../../model/types/types.js";
import { access } from "./reshape.js";
import { textLiteral } from "./sql-text.js";

/**
 * SQL for text that identifies a row in a message, by the columns in `keys`. The default is the first primitive column,
 * which is usually the key.
 */
export function describeRow(schema: Schema, alias?: string, keys: readonly Field[] = []): string {
  const fields = keys.length > 0 ? keys : [schema.find((field) => isPrimitive(field.type)) ?? schema[0]!];
  const pieces = fields.map(
    (field) =>
      `${textLiteral(`${field.name} = `)} || coalesce(left(CAST(${access(schema, [field], alias)} AS VARCHAR), 80), 'null')`,
  );
  return `concat_ws(', ', ${pieces.join(", ")})`;
}
