import type { Environment } from "../../../util/environment.js";
import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import { dottedName, fieldsById, walkFields, type FieldPath } from "../../../model/types/schema.js";
import {
  childrenOf,
  FIRST_MADE_UP_ID,
  formatType,
  isStoredId,
  mapChildren,
  type Field,
  type Schema,
  type Type,
} from "../../../model/types/types.js";
import { storedRules } from "../metadata/constraints.js";
import { mentions } from "../metadata/mentions.js";
import {
  LENGTH_LIMIT,
  MAX_COLUMN_ID,
  metadataHolder,
  TYPE_CHANGES,
  typeName,
  widens,
  type ColumnMetadata,
} from "../metadata/schema.js";
import { isOn, type DeltaProperties } from "../metadata/properties.js";
import { clusteringColumns } from "../metadata/clustering.js";
import type { Metadata } from "../metadata/table-configuration.js";
import { limitsOf } from "../metadata/declarations.js";
import { formatDeclaration } from "../../../model/schema/column-clauses.js";

/** The table's configuration after the edit, apart from its schema. */
interface Target {
  readonly mapped: boolean;
  readonly features: ReadonlySet<string>;
  readonly properties: DeltaProperties;
}

/**
 * Gives new fields their ids and physical names. Existing fields keep theirs, even ids that Varve assigned only in
 * memory, so that the field ids in a transaction's file statistics stay valid.
 */
export function numberFields(
  before: Metadata,
  wanted: Schema,
  { mapped, hasNestedIds }: { readonly mapped: boolean; readonly hasNestedIds: boolean },
  environment: Environment,
): { schema: Schema; maxColumnId: number } {
  const known = fieldsById(before.configuration.schema);
  const recorded = Number(before.configuration.properties[MAX_COLUMN_ID]);
  const highest = { stored: Number.isSafeInteger(recorded) ? recorded : 0, madeUp: FIRST_MADE_UP_ID };
  for (const id of known.keys()) {
    const kind = isStoredId(id) ? "stored" : "madeUp";
    highest[kind] = Math.max(highest[kind], id);
  }
  const number = (field: Field, inStruct: boolean): Field => {
    // Some writers number mapped columns from 0, which is also the id of a new field.
    const old =
      field.id !== 0 || known.get(0)?.field.physicalName === field.physicalName ? known.get(field.id) : undefined;
    const id = old?.field.id ?? (mapped && !inStruct && !hasNestedIds ? ++highest.madeUp : ++highest.stored);
    const physicalName = old?.field.physicalName ?? (mapped && inStruct ? `col-${environment.uuid()}` : field.name);
    const type = mapChildren(field.type, (child) => number(child, field.type.kind === "struct"));
    return { ...field, id, physicalName, type };
  };
  return { schema: wanted.map((field) => number(field, true)), maxColumnId: highest.stored };
}

/** Throws unless the table may go from its schema to this one. Gives the fields' metadata, with widenings recorded. */
export function evolveSchema(before: Metadata, schema: Schema, target: Target): ColumnMetadata {
  const present = fieldsById(schema);
  const columnMetadata = new Map(before.columnMetadata);
  const rules = storedRules(before).filter(
    ({ kind, owner }) =>
      kind !== "default" && (typeof owner === "string" ? Object.hasOwn(target.properties, owner) : present.has(owner)),
  );
  const assertUnused = (verb: string, { path }: FieldPath): void => {
    const user = rules.find(({ expression }) => mentions(expression, path));
    if (!user) return;
    const name =
      user.kind === "check" ? user.name : `the generated column ${quoted(present.get(user.fieldId)!.field.name)}`;
    throw new InputError(`Cannot ${verb} column ${quoted(dottedName(path))}: ${name} uses it.`, {
      column: dottedName(path),
    });
  };
  const essential = [...before.partitionColumns.map(({ id }) => id), ...clusteringColumns(before)];

  for (const old of walkFields(before.configuration.schema)) {
    const { field, path } = old;
    const now = present.get(field.id);
    const name = quoted(dottedName(path));
    if (now?.field.name !== field.name) {
      const verb = now ? "rename" : "drop";
      if (!now && essential.includes(field.id)) {
        const use = before.partitionColumns.length > 0 ? "partitioned" : "clustered";
        throw new InputError(`Cannot drop column ${name}: the table is ${use} by it.`);
      }
      if (!target.mapped) {
        throw new UnsupportedError(
          `Delta can ${verb} column ${name} only with column mapping. Set the property delta.columnMapping.mode=name first.`,
        );
      }
      assertUnused(verb, old);
    }
    if (!now) continue;
    if (now.field.required && !field.required) throw new UnsupportedError(`Column ${name} cannot be made NOT NULL.`);
    if (
      !limitsOf(field, columnMetadata.get(field.id)?.[LENGTH_LIMIT]) &&
      formatType(now.field.type) !== formatType(field.type)
    ) {
      throw new UnsupportedError(`Varve cannot change the type of column ${name}, which has char or varchar in it.`);
    }
    if (!keepsText(field, now.field)) {
      throw new InputError(
        `Column ${name} cannot change from ${formatDeclaration(field)} to ${formatDeclaration(now.field)}.`,
      );
    }
    if (!isRetyped(field, now.field)) continue;
    if (field.fill?.kind === "identity") throw new InputError(`Cannot widen column ${name}: it is an identity column.`);
    assertWidens(old, now.field, target);
    assertUnused("widen", old);
    if (rules.some((rule) => rule.kind === "generated" && rule.fieldId === field.id)) {
      throw new InputError(`Cannot widen column ${name}: it is a generated column.`);
    }
    recordWidening(columnMetadata, path, field, now.field);
  }
  return columnMetadata;
}

/** Appends a change of type to the `delta.typeChanges` in the column metadata. */
export function recordWidening(
  columnMetadata: Map<number, Readonly<Record<string, unknown>>>,
  path: readonly Field[],
  from: Field,
  to: Field,
): void {
  const { holder, inner } = metadataHolder(path);
  const own = columnMetadata.get(holder.id);
  const earlier: unknown[] = Array.isArray(own?.[TYPE_CHANGES]) ? own[TYPE_CHANGES] : [];
  const change = { fromType: typeName(from), toType: typeName(to), fieldPath: dottedName(inner) || undefined };
  columnMetadata.set(holder.id, { ...own, [TYPE_CHANGES]: [...earlier, change] });
}

/** Whether every string that fitted the old limit fits the new one as it is. */
function keepsText({ limit: from, type }: Field, { limit: to }: Field): boolean {
  if (!to || type.kind === "void") return true;
  if (!from) return false;
  return to.kind === "char" ? from.kind === "char" && from.length === to.length : to.length >= from.length;
}

/** Whether a field's own type changed. A void column does not count: no file holds it, so it can become any type. */
function isRetyped({ type: from }: Field, { type: to }: Field): boolean {
  if (from.kind === "void") return false;
  return from.kind !== to.kind || (childrenOf(from).length === 0 && formatType(from) !== formatType(to));
}

function assertWidens({ field, path }: FieldPath, { type }: Field, { features, properties }: Target): void {
  const change = `column ${quoted(dottedName(path))} from ${formatType(field.type)} to ${formatType(type)}`;
  if (!widens(field.type, type, "write")) throw new InputError(`Delta cannot widen ${change}.`);
  // An Iceberg compatibility feature restricts widening as soon as the protocol lists it, even if it is not enabled.
  const compat = [...features].find((name) => name.startsWith("icebergCompat"));
  if (compat && !suitsIceberg(field.type, type)) {
    throw new UnsupportedError(`The table feature ${quoted(compat)} rules out widening ${change}.`);
  }
  // `typeWidening-preview` is not enough, because it records type changes in another form.
  if (features.has("typeWidening") && isOn(properties, "delta.enableTypeWidening")) return;
  throw new UnsupportedError(
    `Delta can widen ${change} only with type widening. Set the property delta.enableTypeWidening=true first.`,
  );
}

/** Whether version 2 of Iceberg has this widening too. */
function suitsIceberg(from: Type, to: Type): boolean {
  if (to.kind === "decimal") return from.kind === "decimal" && from.scale === to.scale;
  return to.kind === "double" ? from.kind === "float" : from.kind !== "date";
}
