import { InputError, quoted } from "../../util/errors.js";
import { checkNames, parseField, type TypeSpec } from "./schema-spec.js";
import { dottedName, findField, unknownColumn } from "../types/schema.js";
import {
  childrenOf,
  formatType,
  isPrimitive,
  mapChildren,
  type Field,
  type Fill,
  type Schema,
} from "../types/types.js";
import { readGenerated } from "./column-clauses.js";
import { SchemaText } from "./schema-text.js";

/** Where to move a column: to the front of its table or struct, or directly after another column. */
export type ColumnPosition = "first" | { readonly after: string };

/**
 * Changes to columns, applied in the order listed here, so each uses the names that the earlier ones leave. A name is a
 * dotted path, with `element` for the inside of a list, and `key` or `value` for the inside of a map.
 *
 * To add a column whose own name has a dot, put that name in double quotes.
 */
export interface SchemaChanges {
  /** The columns to remove. If a name is added again later, it is a new column, and does not have the old values. */
  readonly dropColumns?: readonly string[];
  /** Give each new name without its path. All renames happen at once, so two columns can swap names. */
  readonly renameColumns?: Readonly<Record<string, string>>;
  /** Each new column goes last among its siblings. In existing rows it is null, or on Iceberg its default. */
  readonly addColumns?: Readonly<Record<string, TypeSpec>>;
  /** The wider type to give each column, such as `"long"` for an `int`. */
  readonly widenColumns?: Readonly<Record<string, string>>;
  /** Removes NOT NULL from these columns. */
  readonly makeOptional?: readonly string[];
  /** The new position of each column in its table or struct. */
  readonly moveColumns?: Readonly<Record<string, ColumnPosition>>;
  /** Null removes a column's comment. */
  readonly setComments?: Readonly<Record<string, string | null>>;
}

/** Changes to how columns are filled in where a row gives no value. Existing rows stay as they are. */
export interface FillChanges {
  /**
   * In Spark's SQL, and on Iceberg a constant. Null removes a default.
   *
   * A default affects only later rows, and is evaluated once for each statement. On Delta it needs the feature
   * `allowColumnDefaults`.
   */
  readonly setDefaults?: Readonly<Record<string, string | null>>;
  /**
   * On Delta, `always as (expression)`, `always as identity` or `by default as identity`. Existing rows must agree with
   * an expression, and identity values start beyond theirs. Null makes the column an ordinary one.
   */
  readonly setGenerated?: Readonly<Record<string, string | null>>;
}

export function alterFills(original: Schema, { setDefaults = {}, setGenerated = {} }: FillChanges): Schema {
  let schema = original;
  const set = (name: string, fill: Fill | undefined, isDefault: boolean): void => {
    const path = memberPath(schema, name, "fill in");
    const field = path.at(-1)!;
    const hasDefault = field.fill?.kind === "default" || field.writeDefault !== undefined;
    if (isDefault ? field.fill && !hasDefault : hasDefault) {
      if (fill) throw new InputError(`Column ${quoted(name)} cannot both have a default and be generated.`);
    } else schema = replace(schema, path, { ...field, fill, writeDefault: undefined });
  };
  // Removals come first, so that one call can turn a default into a generated column or the reverse.
  for (const [name, text] of Object.entries(setGenerated)) if (text === null) set(name, undefined, false);
  for (const [name, text] of Object.entries(setDefaults))
    set(name, text === null ? undefined : { kind: "default", expression: text.trim() }, true);
  for (const [name, clause] of Object.entries(setGenerated)) {
    if (clause === null) continue;
    const text = new SchemaText(clause, `column ${quoted(name)}`);
    set(name, readGenerated(text), false);
    text.expect(undefined);
  }
  return schema;
}

/** Applies the changes, and returns the schema for a `ConfigurationEdit`. The format decides whether to allow it. */
export function alterSchema(original: Schema, changes: SchemaChanges): Schema {
  let schema = dropAndRename(original, changes);
  for (const [name, spec] of Object.entries(changes.addColumns ?? {})) schema = add(schema, name, spec);
  for (const [name, spec] of Object.entries(changes.widenColumns ?? {})) schema = widen(schema, name, spec);
  for (const name of changes.makeOptional ?? []) schema = makeOptional(schema, name);
  for (const [name, position] of Object.entries(changes.moveColumns ?? {})) schema = move(schema, name, position);
  for (const [name, doc] of Object.entries(changes.setComments ?? {})) {
    const path = memberPath(schema, name, "comment on");
    schema = replace(schema, path, { ...path.at(-1)!, doc: doc || undefined });
  }
  return schema;
}

function dropAndRename(schema: Schema, { dropColumns = [], renameColumns = {} }: SchemaChanges): Schema {
  const dropped = new Set(dropColumns.map((name) => memberPath(schema, name, "drop").at(-1)!));
  const names = new Map<Field, string>();
  for (const [name, to] of Object.entries(renameColumns)) {
    const path = memberPath(schema, name, "rename");
    if (names.has(path.at(-1)!) || path.some((field) => dropped.has(field))) {
      throw new InputError(`Cannot rename ${quoted(name)}: this change already drops or renames it.`);
    }
    if (path.length > 1 && to.startsWith(`${dottedName(path.slice(0, -1))}.`)) {
      throw new InputError(`Cannot rename ${quoted(name)} to ${quoted(to)}: give the new name without its path.`);
    }
    names.set(path.at(-1)!, to);
  }
  const members = (fields: Schema, path: readonly Field[]): Schema => {
    const kept = fields.filter((field) => !dropped.has(field)).map((field) => rewrite(field, path));
    if (fields.some((field) => dropped.has(field) || names.has(field))) checkNames(kept, ownerOf(path));
    return kept;
  };
  const rewrite = (field: Field, parents: readonly Field[]): Field => {
    const path = [...parents, field];
    const type =
      field.type.kind === "struct"
        ? { ...field.type, fields: members(field.type.fields, path) }
        : mapChildren(field.type, (child) => rewrite(child, path));
    return { ...field, name: names.get(field) ?? field.name, type };
  };
  return dropped.size + names.size === 0 ? schema : members(schema, []);
}

function add(schema: Schema, name: string, spec: TypeSpec): Schema {
  const dot = name.endsWith('"') ? name.lastIndexOf('."') : name.lastIndexOf(".");
  const parents = dot < 0 ? [] : pathOf(schema, name.slice(0, dot));
  const parent = parents.at(-1)?.type;
  if (parent && parent.kind !== "struct") {
    throw new InputError(`Cannot add ${quoted(name)}: ${ownerOf(parents)} is a ${formatType(parent)}, not a struct.`);
  }
  const field = parseField(name.slice(dot + 1).replace(/^"(.*)"$/s, "$1"), spec, name, parents.length);
  if (field.required) {
    throw new InputError(`Cannot add ${quoted(name)} as NOT NULL: the rows that are there have no value for it.`);
  }
  return editChildren(schema, parents, (siblings) => {
    if (findField(siblings, field.name)) throw new InputError(`Cannot add ${quoted(name)}: the column exists.`);
    return checkNames([...siblings, field], ownerOf(parents));
  });
}

function widen(schema: Schema, name: string, spec: string): Schema {
  const path = pathOf(schema, name);
  const field = path.at(-1)!;
  const { type, required, limit, fill, doc } = parseField(name, spec);
  if (fill ?? doc) throw new InputError(`To widen ${quoted(name)}, give only its new type.`);
  if (!isPrimitive(type) || childrenOf(field.type).length > 0) {
    throw new InputError(`Cannot widen ${quoted(name)} to ${formatType(type)}: name one plain value by its path.`);
  }
  if (required && !field.required) throw new InputError(`Cannot make ${quoted(name)} NOT NULL.`);
  return replace(schema, path, { ...field, type, limit });
}

function makeOptional(schema: Schema, name: string): Schema {
  const path = pathOf(schema, name);
  const parent = path.at(-2)?.type;
  if (parent?.kind === "map" && parent.key === path.at(-1)) {
    throw new InputError(`Cannot make ${quoted(name)} optional: the key of a map is never null.`);
  }
  return replace(schema, path, { ...path.at(-1)!, required: false });
}

function move(schema: Schema, name: string, position: ColumnPosition): Schema {
  const path = memberPath(schema, name, "move");
  const field = path.at(-1)!;
  return editChildren(schema, path.slice(0, -1), (siblings) => {
    const others = siblings.filter((sibling) => sibling !== field);
    if (position === "first") return [field, ...others];
    const after = others.indexOf(findField(siblings, position.after) ?? pathOf(schema, position.after).at(-1)!);
    if (after < 0) {
      throw new InputError(`Cannot move ${quoted(name)} after ${quoted(position.after)}, which is no sibling of it.`);
    }
    return [...others.slice(0, after + 1), field, ...others.slice(after + 1)];
  });
}

/** Resolves a dotted name. A field whose own name contains the dots is preferred to a nested field. */
function pathOf(fields: Schema, name: string): Field[] {
  const whole = findField(fields, name);
  if (whole) return [whole];
  for (let dot = name.indexOf("."); dot >= 0; dot = name.indexOf(".", dot + 1)) {
    const parent = findField(fields, name.slice(0, dot));
    const children = parent ? childrenOf(parent.type) : [];
    if (parent && children.length > 0) return [parent, ...pathOf(children, name.slice(dot + 1))];
  }
  throw new InputError(unknownColumn(fields, name), { column: name });
}

/** The path of a column, or of a member of a struct. */
function memberPath(schema: Schema, name: string, verb: string): Field[] {
  const path = pathOf(schema, name);
  const kind = path.at(-2)?.type.kind ?? "struct";
  if (kind !== "struct") throw new InputError(`Cannot ${verb} ${quoted(name)}: it is a fixed part of a ${kind}.`);
  return path;
}

function ownerOf(path: readonly Field[]): string {
  return path.length > 0 ? `column ${quoted(dottedName(path))}` : "the schema";
}

function replace(schema: Schema, path: readonly Field[], field: Field): Schema {
  return editChildren(schema, path.slice(0, -1), (siblings) =>
    siblings.map((sibling) => (sibling === path.at(-1) ? field : sibling)),
  );
}

function editChildren(fields: Schema, [parent, ...rest]: readonly Field[], edit: (fields: Schema) => Schema): Schema {
  if (!parent) return edit(fields);
  const before = childrenOf(parent.type);
  const after = editChildren(before, rest, edit);
  const type =
    parent.type.kind === "struct"
      ? { ...parent.type, fields: after }
      : mapChildren(parent.type, (child) => after[before.indexOf(child)]!);
  return fields.map((field) => (field === parent ? { ...field, type } : field));
}
