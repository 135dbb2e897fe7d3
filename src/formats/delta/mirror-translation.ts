import type { DataFile } from "../../model/table/data-file.js";
import type { TableConfiguration } from "../../model/table/configuration.js";
import { quoted } from "../../util/errors.js";
import { formatPartitioning, type PartitionField } from "../../model/table/partitioning.js";
import { dottedName, walkFields } from "../../model/types/schema.js";
import { mapChildren, type Field, type Schema } from "../../model/types/types.js";
import { carrySchema, identityValue, refusal, REWRITE, type MirrorTypes } from "../mirror-translation.js";
import type { FileSchema, MirrorConfiguration, OwnerFiles, Translation } from "../mirror.js";
import { NEEDS_MAPPING } from "./log/names.js";

const TYPES: MirrorTypes = {
  format: "delta",
  refused: ["time", "uuid", "timestamp_ns", "timestamptz_ns", "variant", "void"],
  storedAlike: { fixed: "binary" },
};

/** Delta's column mapping modes, from the most widely supported to the least. */
const MAPPINGS: readonly MirrorConfiguration["mapping"][] = ["none", "name", "id"];

/** Translates an Iceberg table's configuration to Delta. `before` is the mirror's current configuration. */
export function translate(
  owner: TableConfiguration,
  ownerFiles: OwnerFiles,
  before: TableConfiguration | undefined,
): Translation {
  const { files, shapes } = ownerFiles;
  const { carried, schema: typed, notes } = carrySchema(owner.schema, TYPES);
  const partitioning = sharedPartitioning(owner, carried, files);
  const partitioned = partitioning.map(({ sourceId }) => sourceId);
  for (const field of owner.spec.fields) {
    if (field.transform.kind === "void") continue;
    if (field.transform.kind === "identity" && partitioned.includes(field.sourceId)) continue;
    const [term] = formatPartitioning([field], owner.schema);
    notes.push(`The partitioning by ${term} is left out: Delta's readers skip files by their statistics instead.`);
  }
  for (const shape of shapes) checkNothingImplied(carried, partitioned, shape);
  const widened = ownerFiles.checkStoredTypes(carried, partitioned);

  const hasOddNames = [...walkFields(typed)].some(({ field }) => NEEDS_MAPPING.test(field.name));
  const present = MAPPINGS.findIndex((mapping) => mapping === before?.properties["delta.columnMapping.mode"]);
  let fault = "";
  for (const mapping of MAPPINGS.slice(Math.max(present, hasOddNames ? 1 : 0))) {
    const schema = withPhysicalNames(typed, mapping, shapes);
    const faults = shapes.flatMap((shape) => {
      if (mapping === "id" && !shape.hasIds) return `${shape.file.location} has no field ids`;
      const matchBy = mapping === "id" ? "id" : "name";
      const column = shape.misreadColumn(carried, schema, partitioned, { matchBy });
      return column === undefined ? [] : `${shape.file.location} has no field id for column ${column}`;
    });
    if (faults.length === 0) return { carried, schema, mapping, partitioning, widened, notes };
    fault = faults[0]!;
  }
  throw refusal(`the files differ in their names for a column, so Delta must find it by id, but ${fault}`, REWRITE);
}

/**
 * The partition fields that Delta can represent. Delta has one partitioning for all files, only by plain columns, and
 * stores partition values as text in which empty means null.
 */
function sharedPartitioning(
  { spec }: TableConfiguration,
  columns: Schema,
  files: readonly DataFile[],
): PartitionField[] {
  const fields = spec.fields.flatMap((field) => {
    const column = columns.find(({ id }) => id === field.sourceId);
    if (!column || field.transform.kind !== "identity" || ["binary", "fixed"].includes(field.type.kind)) return [];
    const fits = files.every((file) => ![undefined, ""].includes(identityValue(file, column.id) as string));
    return fits ? { ...field, name: column.name } : [];
  });
  // At least one column must not be a partition column, so that there is something to read from the files.
  return fields.slice(0, columns.length - 1);
}

/**
 * Refuses a file that lacks a column for which Iceberg supplies a default or a partition value. Delta would read null.
 */
function checkNothingImplied(schema: Schema, partitioned: readonly number[], { file, stored }: FileSchema): void {
  for (const { field, path } of walkFields(schema)) {
    if (stored.has(field.id) || partitioned.includes(field.id)) continue;
    const hasDefault = (field.initialDefault ?? null) !== null;
    if (!hasDefault && identityValue(file, field.id) === undefined) continue;
    throw refusal(
      `${file.location} lacks column ${quoted(dottedName(path))}, and Delta would read null in place of its ` +
        (hasDefault ? "default" : "partition value"),
      REWRITE,
    );
  }
}

function withPhysicalNames(
  schema: Schema,
  mapping: MirrorConfiguration["mapping"],
  shapes: readonly FileSchema[],
): Schema {
  const nameOf = ({ id, name }: Field): string => {
    if (mapping === "none") return name;
    const stored = mapping === "name" ? shapes.find((shape) => shape.stored.has(id))?.stored.get(id) : undefined;
    return stored?.name ?? `col-${id}`;
  };
  const rename = (field: Field, isMember: boolean): Field => ({
    ...field,
    physicalName: isMember ? nameOf(field) : field.name,
    type: mapChildren(field.type, (child) => rename(child, field.type.kind === "struct")),
  });
  return schema.map((field) => rename(field, true));
}
