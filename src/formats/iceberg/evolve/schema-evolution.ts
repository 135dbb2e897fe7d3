import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import { dottedName, fieldsById, type FieldPath } from "../../../model/types/schema.js";
import {
  childrenOf,
  formatType,
  isTimestamp,
  mapChildren,
  type Field,
  type Schema,
} from "../../../model/types/types.js";
import { canonicalText, stringifyJson } from "../../codecs/json.js";
import { checkColumnUses } from "./column-uses.js";
import { checkNames, checkNewField } from "../metadata/features.js";
import { currentSchema, type SchemaJson, type TableMetadata } from "../metadata/metadata.js";
import { followSchema } from "./property-edits.js";
import { fieldsToJson, recordedFields } from "../metadata/schema-json.js";
import { canBecome } from "../metadata/schema.js";
import type { Update } from "../metadata/updates.js";

/** Makes `wanted`, in which new fields have id 0, the current schema. */
export function schemaUpdates(metadata: TableMetadata, before: Schema, wanted: Schema): Update[] {
  const firstId = lastColumnId(metadata) + 1;
  let nextId = firstId;
  const number = (field: Field): Field => {
    const id = field.id === 0 ? nextId++ : field.id;
    if (field.id !== 0 && !fieldsById(before).has(id)) throw new InputError(`The table has no column with id ${id}.`);
    const { initialDefault } = fieldsById(before).get(id)?.field ?? field;
    return { ...field, id, initialDefault, type: mapChildren(field.type, number) };
  };
  const after = wanted.map(number);

  const current = currentSchema(metadata);
  const recorded = recordedFields(current.fields);
  const fields = fieldsToJson(after, recorded);
  if (stringifyJson(fields) === stringifyJson(fieldsToJson(before, recorded))) return [];

  checkNames(after, metadata["format-version"]);
  checkEvolution(before, after, metadata["format-version"]);
  checkColumnUses(metadata, before, after);
  const follow = followSchema(metadata.properties, before, after);
  return [...currentSchemaUpdates(metadata, { ...current, fields }, nextId - 1), ...follow];
}

/** Reuses the id of an identical earlier schema, because a catalog would do so whichever id the commit asked for. */
export function currentSchemaUpdates(
  metadata: TableMetadata,
  json: SchemaJson,
  lastId = lastColumnId(metadata),
): Update[] {
  const shape = shapeOf(json);
  const earlier = metadata.schemas.find((schema) => shapeOf(schema) === shape)?.["schema-id"];
  if (earlier === undefined) return addSchema(metadata, json, lastId);
  return [{ action: "set-current-schema", "schema-id": earlier }];
}

/** Makes a new schema the current one, under the next id. */
export function addSchema(
  metadata: TableMetadata,
  json: { type?: string; fields: unknown[] },
  lastId: number,
): Update[] {
  const id = metadata.schemas.reduce((most, schema) => Math.max(most, schema["schema-id"]), 0) + 1;
  return [
    { action: "add-schema", schema: { ...json, "schema-id": id }, "last-column-id": lastId },
    { action: "set-current-schema", "schema-id": id },
  ];
}

function shapeOf({ fields, "identifier-field-ids": keys }: SchemaJson): string {
  return canonicalText({ fields, keys: keys?.toSorted() ?? [] }).replace(/("type":"decimal\(\d+,) /g, "$1");
}

/**
 * The highest field id ever used. `last-column-id` is not trusted alone: a reused id would revive a dropped column's
 * values.
 */
export function lastColumnId(metadata: TableMetadata): number {
  let last = metadata["last-column-id"] ?? 0;
  for (const { fields } of metadata.schemas) for (const id of recordedFields(fields).keys()) last = Math.max(last, id);
  return last;
}

function checkEvolution(before: Schema, after: Schema, version: number): void {
  const old = fieldsById(before);
  if (after.length === 0) throw new InputError("A table needs at least one column.");
  for (const { field, path } of fieldsById(after).values()) {
    const name = dottedName(path);
    const refuse = (what: string): InputError =>
      new InputError(`Column ${quoted(name)} cannot ${what}.`, { column: name });
    const [was, parent] = [old.get(field.id), path.at(-2)];
    if (field.type.kind === "struct" && field.type.fields.length === 0 && !(was && isSameType(was.field, field))) {
      throw refuse("be left with no fields");
    }
    if (!was || was.field.type.kind !== field.type.kind || was.field.writeDefault !== field.writeDefault) {
      checkNewField(field, name, version);
    }
    if (!was) {
      const holder = parent && old.get(parent.id)?.field.type.kind;
      if (holder === "list" || holder === "map") throw refuse("be replaced");
      if (field.required && (!parent || holder === "struct")) throw refuse("be added as not null");
      continue;
    }
    if (was.path.at(-2)?.id !== parent?.id) throw refuse("move into or out of a struct");
    if (field.required && !was.field.required) throw refuse("become not null");
    if (version >= 3 && was.field.type.kind === "date" && isTimestamp(field.type)) {
      throw new UnsupportedError(
        `Widening the date column ${quoted(name)} to a timestamp is not supported: Spark's filters then miss its old rows.`,
        { column: name },
      );
    }
    if (!canBecome(was.field.type, field.type)) {
      throw refuse(`change from ${formatType(was.field.type)} to ${formatType(field.type)} in Iceberg`);
    }
    if (parent?.type.kind === "map" && parent.type.key === field) checkKey(was, field, refuse);
  }
}

/** A map's key must stay required and keep its fields, or keys that were distinct could become equal. */
function checkKey(was: FieldPath, key: Field, refuse: (what: string) => InputError): void {
  const ids = (field: Field): string => [...fieldsById(childrenOf(field.type)).keys()].sort().join();
  if (!key.required) throw refuse("become optional, as it is a map's key");
  if (ids(was.field) !== ids(key)) throw refuse("gain or lose fields, as it is a map's key");
}

function isSameType(a: Field, b: Field): boolean {
  return formatType(a.type) === formatType(b.type);
}
