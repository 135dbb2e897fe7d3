import { InputError, quoted } from "../../util/errors.js";
import { childrenOf, mapChildren, type Field, type Schema } from "./types.js";

/** A field with its ancestors. */
export interface FieldPath {
  readonly field: Field;
  /** From the top-level column down to the field itself. */
  readonly path: readonly Field[];
  /** Inside a list or a map, where one row holds many values. */
  readonly repeated: boolean;
}

/** Every field at every depth, parents first. */
export function* walkFields(fields: Schema, parents: readonly Field[] = [], repeated = false): Generator<FieldPath> {
  for (const field of fields) {
    const path = [...parents, field];
    yield { field, path, repeated };
    yield* walkFields(childrenOf(field.type), path, repeated || field.type.kind !== "struct");
  }
}

const indexes = new WeakMap<Schema, ReadonlyMap<number, FieldPath>>();

export function fieldsById(schema: Schema): ReadonlyMap<number, FieldPath> {
  let index = indexes.get(schema);
  if (!index) {
    index = new Map(Array.from(walkFields(schema), (entry) => [entry.field.id, entry]));
    indexes.set(schema, index);
  }
  return index;
}

/** Whether one of the terms of a partitioning or a sort order reads one of these top-level columns. */
export function readsAny(
  schema: Schema,
  terms: readonly { readonly sourceId: number }[],
  columns: readonly Field[],
): boolean {
  return terms.some(({ sourceId }) => columns.some(({ id }) => id === fieldsById(schema).get(sourceId)?.path[0]!.id));
}

export function dottedName(path: readonly Field[]): string {
  return path.map((field) => field.name).join(".");
}

interface Siblings {
  readonly count: number;
  readonly byLowerName: ReadonlyMap<string, readonly Field[]>;
  readonly positions: ReadonlyMap<number, number>;
}

const siblingIndexes = new WeakMap<Schema, Siblings>();

/** Indexes fields by name and id. A linear search for each column of a wide table would take quadratic time. */
function indexSiblings(fields: Schema): Siblings {
  const known = siblingIndexes.get(fields);
  // The count is compared because a list that is still being built may have grown since it was indexed.
  if (known?.count === fields.length) return known;
  const byLowerName = new Map<string, Field[]>();
  const positions = new Map<number, number>();
  fields.forEach((field, position) => {
    const lower = field.name.toLowerCase();
    if (!byLowerName.get(lower)?.push(field)) byLowerName.set(lower, [field]);
    if (!positions.has(field.id)) positions.set(field.id, position);
  });
  const index = { count: fields.length, byLowerName, positions };
  siblingIndexes.set(fields, index);
  return index;
}

/** The index in `fields` of the field with the same id, or -1. */
export function positionOf(fields: Schema, { id }: Field): number {
  return indexSiblings(fields).positions.get(id) ?? -1;
}

/** Finds a field by name. An exact match wins. Otherwise case is ignored, and an ambiguous name is an error. */
export function findField(fields: Schema, name: string): Field | undefined {
  const alike = indexSiblings(fields).byLowerName.get(name.toLowerCase()) ?? [];
  const exact = alike.find((field) => field.name === name);
  if (exact) return exact;
  if (alike.length > 1) {
    throw new InputError(`Column ${quoted(name)} could be ${alike.map((field) => quoted(field.name)).join(" or ")}.`, {
      column: name,
    });
  }
  return alike[0];
}

export function requireField(fields: Schema, name: string): Field {
  const field = findField(fields, name);
  if (!field) throw new InputError(unknownColumn(fields, name), { column: name });
  return field;
}

export function unknownColumn(fields: Schema, name: string): string {
  const names = fields.slice(0, 30).map((field) => field.name);
  return `Unknown column ${quoted(name)}. The columns are: ${names.join(", ")}${fields.length > 30 ? ", ..." : ""}.`;
}

/** Resolves `a.b.c` through structs. A column whose own name contains the dots is preferred. */
export function requirePath(fields: Schema, name: string): Field[] {
  const whole = findField(fields, name);
  if (whole) return [whole];
  const dot = name.indexOf(".");
  const parent = dot < 0 ? undefined : findField(fields, name.slice(0, dot));
  if (parent?.type.kind !== "struct") throw new InputError(unknownColumn(fields, name), { column: name });
  return [parent, ...requirePath(parent.type.fields, name.slice(dot + 1))];
}

/** Numbers siblings before their children. Iceberg's catalogs use the same order, so they keep these ids. */
export function assignIds(fields: Schema, first = 1): Field[] {
  let next = first;
  const number = (siblings: Schema): Field[] =>
    siblings
      .map((field) => ({ ...field, id: next++ }))
      .map((field) => {
        const children = number(childrenOf(field.type));
        let position = 0;
        return { ...field, type: mapChildren(field.type, () => children[position++]!) };
      });
  return number(fields);
}

/** Whether the field at this depth of a path is a column or a struct's field, and not the child of a list or a map. */
export function isStructField(path: readonly Field[], depth = path.length - 1): boolean {
  return (path[depth - 1]?.type.kind ?? "struct") === "struct";
}
