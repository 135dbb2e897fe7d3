import { formatFill } from "../../../model/schema/column-clauses.js";
import { dottedName, fieldsById, walkFields, type FieldPath } from "../../../model/types/schema.js";
import { formatType, type Schema } from "../../../model/types/types.js";
import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import { FILLS } from "../metadata/declarations.js";

/** The fields whose default, generation expression or identity is new, or has changed since `before`. */
function newlyFilled(schema: Schema, before: Schema): FieldPath[] {
  return [...walkFields(schema)].filter(({ field }) => {
    const old = fieldsById(before).get(field.id)?.field;
    return field.fill && !(old && formatFill(old) === formatFill(field));
  });
}

export function featuresForFills(schema: Schema, before: Schema = []): string[] {
  return newlyFilled(schema, before).map(({ field }) => FILLS[field.fill!.kind].feature);
}

/** Refuses the identity, generated and default columns that Spark would. */
export function checkFills(schema: Schema, partitionColumns: readonly string[], before: Schema = []): void {
  for (const { field, path } of newlyFilled(schema, before)) {
    const column = dottedName(path);
    const refuse = (reason: string): never => {
      throw new InputError(`Column ${quoted(column)} ${reason}.`, { column });
    };
    if (path.length > 1) refuse("is nested, and Delta fills in only top-level columns");
    if (field.fill!.kind !== "identity") continue;
    if (field.type.kind !== "long") refuse(`is of type ${formatType(field.type)}, but an identity column must be long`);
    if (partitionColumns.includes(field.name)) refuse("cannot be both an identity column and a partition column");
    if (schema.every(({ fill }) => fill?.kind === "identity")) refuse("needs a column beside it that is no identity");
    if (fieldsById(before).get(field.id)?.field.fill?.kind === "identity")
      refuse("is an identity column already, whose kind, start and increment cannot change");
  }
}

/** Few writers support column defaults. So, as in Spark, an existing table gets the feature only on request. */
export function assertDefaultsSupported(needed: readonly string[], features: ReadonlySet<string>): void {
  const { feature } = FILLS.default;
  if (!needed.includes(feature) || features.has(feature)) return;
  throw new UnsupportedError(
    `A default needs the table feature "${feature}". Set the table property "delta.feature.${feature}" to "supported".`,
  );
}
