import { isStructField, walkFields } from "../types/schema.js";
import { childrenOf, mapChildren, type Field, type Schema } from "../types/types.js";
import { newField } from "./schema-spec.js";

/** A field whose children can change. Those in `field.type` are only the ones that it began with. */
export class GrowingField {
  readonly field: Field;
  readonly isNew: boolean;
  /** The names from the top-level column down to this field. */
  readonly path: readonly string[];
  readonly children = new Map<string, GrowingField>();
  readonly #lowerNames = new Set<string>();

  constructor(field: Field, isNew: boolean, path: readonly string[]) {
    this.field = field;
    this.isNew = isNew;
    this.path = path;
    for (const child of childrenOf(field.type)) this.add(child, isNew);
  }

  hasInAnyCase(name: string): boolean {
    return this.#lowerNames.has(name.toLowerCase());
  }

  add(field: Field, isNew: boolean): GrowingField {
    const child = new GrowingField(field, isNew, [...this.path, field.name]);
    this.children.set(field.name, child);
    this.#lowerNames.add(field.name.toLowerCase());
    return child;
  }

  remove(name: string): void {
    this.children.delete(name);
    this.#lowerNames.delete(name.toLowerCase());
  }

  toField(): Field {
    const { field, children } = this;
    const type =
      field.type.kind === "struct"
        ? { ...field.type, fields: Array.from(children.values(), (child) => child.toField()) }
        : mapChildren(field.type, ({ name }) => children.get(name)!.toField());
    return { ...field, type };
  }
}

/** A schema to which struct members are added one at a time, each in constant time. Additions can be undone. */
export class GrowingSchema {
  readonly root: GrowingField;
  readonly #original: Schema;
  readonly #originalSize: number;
  readonly #additions: (readonly [owner: GrowingField, name: string])[] = [];

  constructor(schema: Schema) {
    this.root = new GrowingField(newField("", { kind: "struct", fields: schema }), false, []);
    this.#original = schema;
    this.#originalSize = [...walkFields(schema)].filter(({ path }) => isStructField(path)).length;
  }

  /** How many members have been added. Pass it to `undoTo` later. */
  get added(): number {
    return this.#additions.length;
  }

  /** The number of columns and of struct members at every depth. */
  get size(): number {
    return this.#originalSize + this.added;
  }

  add(owner: GrowingField, field: Field): GrowingField {
    this.#additions.push([owner, field.name]);
    return owner.add(field, true);
  }

  undoTo(added: number): void {
    for (const [owner, name] of this.#additions.splice(added)) owner.remove(name);
  }

  /** The original array itself if nothing has been added. */
  toSchema(): Schema {
    return this.added === 0 ? this.#original : childrenOf(this.root.toField().type);
  }
}
