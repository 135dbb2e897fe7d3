// The rules that keep a Delta table's files readable as an Iceberg table's, which UniForm relies on.
//
// Specification: "Iceberg Compatibility V1" and "V2", and the proposal for V3, which Spark implements.

import { dottedName, fieldsById, walkFields, type FieldPath } from "../../../model/types/schema.js";
import { isStoredId, mapChildren, type Field, type Schema, type Type } from "../../../model/types/types.js";
import { quoted } from "../../../util/errors.js";
import { member } from "../log/actions.js";
import { isOn, type DeltaProperties } from "./properties.js";
import { metadataHolder, type ColumnMetadata } from "./schema.js";
import type { Metadata } from "./table-configuration.js";

const NESTED_IDS = "delta.columnMapping.nested.ids";

const REFUSED_TYPES: Record<number, readonly Type["kind"][]> = {
  1: ["list", "map", "void", "variant"],
  2: ["void", "variant"],
  3: ["void"],
};

/** The versions of the compatibility feature that are enabled. More than one is a fault. */
function enabledVersions(features: ReadonlySet<string>, properties: DeltaProperties): number[] {
  return [1, 2, 3].filter(
    (version) => features.has(`icebergCompatV${version}`) && isOn(properties, `delta.enableIcebergCompatV${version}`),
  );
}

/** The enabled version of `icebergCompat`, or 0 if none is enabled. */
export function compatVersion(features: ReadonlySet<string>, properties: DeltaProperties): number {
  return enabledVersions(features, properties).at(-1) ?? 0;
}

/** The rule of this version that the table breaks, if that version is enabled. */
export function compatFault(table: Metadata, version: number): string | undefined {
  const { features, mapping, partitionColumns, configuration } = table;
  const { schema, properties, layout } = configuration;
  const enabled = enabledVersions(features, properties);
  if (!enabled.includes(version)) return undefined;
  if (enabled.length > 1) return "only one of its versions can be enabled";
  if (mapping === "none") return "it needs delta.columnMapping.mode=name";
  if (features.has("deletionVectors")) {
    const isAllowed = version === 3 || (version === 2 && !isOn(properties, "delta.enableDeletionVectors"));
    if (!isAllowed) return "it allows no deletion vectors";
  }
  if (version === 3 && !layout.lineage) return "it needs delta.enableRowTracking=true";
  const last = schema.slice(schema.length - partitionColumns.length);
  if (version === 1 && !partitionColumns.every(({ id }) => last.some((field) => field.id === id))) {
    return "it wants partition columns last in each file, and Varve stores columns in the schema's order";
  }
  for (const { field, path } of walkFields(schema)) {
    const column = `column ${quoted(dottedName(path))}`;
    if (REFUSED_TYPES[version]!.includes(field.type.kind)) return `${column} is of type ${field.type.kind}`;
    if (!isStoredId(field.id)) return `${column} has no field id of its own`;
    if (version === 3 && field.fill?.kind === "default" && !LITERAL.test(field.fill.expression)) {
      return `the default of ${column} is not a constant`;
    }
  }
  return undefined;
}

/** A number, a word such as `true`, or quoted text with an optional type before it. */
const LITERAL = /^\s*([-+]?[\d.][\w.+-]*|true|false|null|\w*\s*('([^'\\]|\\.)*'|"([^"\\]|\\.)*"))\s*$/is;

/** Where the id of a list's element, or of a map's key or value, is recorded. Undefined for a field of a struct. */
function nestedIdEntry({ path }: FieldPath): { holder: Field; key: string } | undefined {
  const { holder, inner } = metadataHolder(path);
  if (inner.length === 0) return undefined;
  return { holder, key: [holder.physicalName, ...inner.map(({ name }) => name)].join(".") };
}

/** The schema with the recorded ids of elements, keys and values. Undefined if one of those is not unique. */
export function numberedByNestedIds(schema: Schema, columnMetadata: ColumnMetadata): Schema | undefined {
  const places = fieldsById(schema);
  const number = (field: Field): Field => {
    const place = nestedIdEntry(places.get(field.id)!);
    const id = place && member(member(columnMetadata.get(place.holder.id), NESTED_IDS), place.key);
    return {
      ...field,
      id: Number.isSafeInteger(id) ? (id as number) : field.id,
      type: mapChildren(field.type, number),
    };
  };
  const numbered = schema.map(number);
  return fieldsById(numbered).size === places.size ? numbered : undefined;
}

/** Adds the id of every list element, map key and map value of `schema` to the column metadata. */
export function withNestedIds(schema: Schema, columnMetadata: ColumnMetadata): ColumnMetadata {
  const recorded = new Map(columnMetadata);
  for (const it of walkFields(schema)) {
    const place = nestedIdEntry(it);
    if (!place) continue;
    const own = recorded.get(place.holder.id);
    recorded.set(place.holder.id, { ...own, [NESTED_IDS]: { ...(own?.[NESTED_IDS] ?? {}), [place.key]: it.field.id } });
  }
  return recorded;
}

/** Whether other engines write Iceberg's or Hudi's metadata beside the log after each of their commits. */
export function hasUniForm({ configuration }: Metadata): boolean {
  return Boolean(configuration.properties["delta.universalFormat.enabledFormats"]?.trim());
}
