// What `mergeSchema` and `rescue` do to a row.
//
// Invariant: each value of a row goes to its column or to the rescue column, or the whole row is refused and adds no
// column. The only values that are dropped are empty ones whose type is not known yet: nulls, and without a rescue
// column also empty arrays and objects.
//
// The rescue column holds an object of the row's own shape, with only what the columns did not take. In an array, null
// stands for an element that lost nothing.

import { isMap, isUint8Array } from "../../util/built-ins.js";
import type { InputError } from "../../util/errors.js";
import { unknownColumn } from "../types/schema.js";
import { childrenOf, MAX_SCHEMA_DEPTH, type Field, type Schema } from "../types/types.js";
import { exactJson } from "../values/exact-json.js";
import { classOf, copyRow, isObject, keysOf, setMember, tooDeep } from "../values/row-objects.js";
import { memberKey } from "./accepted-members.js";
import { GrowingSchema, type GrowingField } from "./growing-schema.js";
import {
  atPlace,
  errorAt,
  Fault,
  faultOf,
  holds,
  misfit,
  refusalOf,
  unknownType,
  type RowPlace,
} from "./row-faults.js";
import { newField } from "./schema-spec.js";
import { isEmpty, typeOfValue } from "./value-types.js";

export interface FitPolicy {
  readonly mergeSchema: boolean;
  /** An optional variant or string column of the schema. */
  readonly rescue?: Field | undefined;
  /** No column is added to a schema with this many, counting the members of structs. */
  readonly maxColumns: number;
  /** Lower-case names that no new top-level column is given. */
  readonly reserved?: ReadonlySet<string> | undefined;
  /** Whether the values of existing columns are left for the write itself to check. */
  readonly skipsChecks?: boolean;
  /** The columns that a row may leave out or make null, even if they are NOT NULL. */
  readonly filled?: readonly string[];
  /** Whether a row may leave out any top-level column. */
  readonly isPartial?: boolean;
  /** The columns whose values are never rescued, because they say which row is meant. */
  readonly identifying?: readonly string[];
  /** The columns that cannot hold an empty string or empty bytes. */
  readonly neverEmpty?: readonly Field[];
  /** Top-level keys that name no column and are left in the row. */
  readonly passes?: (key: string) => boolean;
  /** Whether a field takes a value, if the rows are not read as the library's objects are. */
  readonly holds?: (field: Field, value: unknown) => boolean;
  /** Throws if the table cannot have this schema. */
  readonly checkSchema?: (schema: Schema) => void;
  /** The `memberKey` of each new member that is added without `checkSchema`. */
  readonly unchecked?: ReadonlySet<string>;
}

/** A value, divided between its column and the rescue column. */
interface Parts {
  readonly kept: unknown;
  /** Undefined if the column takes it all. */
  readonly rescued?: unknown;
}

/**
 * Fits rows to a schema, which it may extend. Call `learn` with every row, alter the table to `schema`, and then write
 * the result of `fit` for each row.
 */
export class RowFitter {
  readonly #policy: FitPolicy;
  readonly #schema: GrowingSchema;
  /** The paths that `checkSchema` has refused. */
  readonly #refusedPaths = new Map<string, string>();
  #adds = false;

  constructor(schema: Schema, policy: FitPolicy) {
    this.#policy = policy;
    this.#schema = new GrowingSchema(schema);
  }

  /** The original array itself if no row has added a column. New fields have no ids yet. */
  get schema(): Schema {
    return this.#schema.toSchema();
  }

  /** How many columns have been added. */
  get added(): number {
    return this.#schema.added;
  }

  /** Forgets the columns that were added after the first `added`. */
  undoTo(added: number): void {
    this.#schema.undoTo(added);
  }

  /** Adds the row's new columns. If the row is refused, it adds none and gives the reason. */
  learn(row: unknown, place: RowPlace): InputError | undefined {
    const { added } = this.#schema;
    this.#adds = this.#policy.mergeSchema;
    const error = refusalOf(() => this.#row(row, place));
    this.#adds = false;
    if (error) this.#schema.undoTo(added);
    return error;
  }

  /** The row as an object with only the schema's columns. Throws an `InputError` if it is refused. */
  fit(row: unknown, place: RowPlace): unknown {
    try {
      return this.#row(row, place);
    } catch (error) {
      // A refused row has added no columns, so its new keys would hide the real cause.
      const { added } = this.#schema;
      const cause = this.learn(row, place);
      this.#schema.undoTo(added);
      throw cause ?? error;
    }
  }

  #row(row: unknown, place: RowPlace): unknown {
    // The write itself says what is wrong with a row that is no object.
    if (!isObject(row)) return row;
    const { rescue } = this.#policy;
    const parts = atPlace(place, undefined, () => this.#members(this.#schema.root, row));
    if (parts instanceof Fault) throw parts.toError(place);
    if (!rescue || parts.rescued === undefined) return parts.kept;
    const value = atPlace(place, rescue.name, () => {
      const copy = copyRow(parts.rescued, []).row;
      return rescue.type.kind === "string" ? exactJson(copy) : copy;
    });
    if (!this.#holds(rescue, value)) throw misfit(rescue, value).within(rescue.name).toError(place);
    setMember(parts.kept as Record<string, unknown>, rescue.name, value);
    return parts.kept;
  }

  #split(node: GrowingField, value: unknown): Parts | Fault {
    const { field, isNew } = node;
    const { kind } = field.type;
    // This is thrown, since rescuing each branch of an object that contains itself could take exponential time.
    if (node.path.length > MAX_SCHEMA_DEPTH) throw tooDeep();
    if (kind === "struct" && isObject(value)) return this.#members(node, value);
    if (kind === "list" && Array.isArray(value)) return this.#elements(node.children.get("element")!, value);
    if (kind === "map" && (isMap(value) || isObject(value))) return this.#entries(node, value);
    const isNull = value === null || value === undefined;
    if (!isNew && this.#policy.skipsChecks) return { kept: value };
    if (isNull ? !this.#isRequired(node) : this.#holds(field, value)) return { kept: value };
    return isNew
      ? unknownType(`it cannot hold both this ${classOf(value)} and its other values`)
      : misfit(field, value);
  }

  #members(node: GrowingField, object: Record<string, unknown>): Parts | Fault {
    const { mergeSchema, rescue, identifying, passes, isPartial, skipsChecks } = this.#policy;
    const isRow = node.path.length === 0;
    const fields = childrenOf(node.field.type);
    const kept: Record<string, unknown> = {};
    let rescued: Record<string, unknown> | undefined;
    for (const key of keysOf(object, fields)) {
      const value = object[key];
      if (value === undefined) continue;
      if (isRow && key === rescue?.name) {
        if (value !== null) setMember((rescued ??= {}), key, value);
        continue;
      }
      const { added } = this.#schema;
      const member = node.children.get(key);
      const passed: Parts | undefined = !member && isRow && passes?.(key) ? { kept: value } : undefined;
      const parts = passed ?? (member ? this.#split(member, value) : this.#newMember(node, key, value));
      if (!(parts instanceof Fault)) {
        setMember(kept, key, parts.kept);
        if (parts.rescued !== undefined) setMember((rescued ??= {}), key, parts.rescued);
        continue;
      }
      this.#schema.undoTo(added);
      const waits = mergeSchema && (member?.isNew ?? true) && (rescue ? value === null : isEmpty(value));
      if (waits) continue;
      if (!rescue || (member && this.#isRequired(member)) || (isRow && identifying?.includes(key)))
        return parts.within(key);
      // A column that was left out would take its default, or keep its old value.
      if (member) setMember(kept, key, null);
      setMember((rescued ??= {}), key, value);
    }
    if (skipsChecks || (isRow && isPartial)) return { kept, rescued };
    const missing = fields.find(
      ({ name, required, writeDefault }) =>
        required &&
        writeDefault === undefined &&
        !Object.hasOwn(kept, name) &&
        this.#isRequired(node.children.get(name)!),
    );
    return missing ? misfit(missing, undefined).within(missing.name) : { kept, rescued };
  }

  #newMember(owner: GrowingField, name: string, value: unknown): Parts | Fault {
    if (!this.#adds || owner.hasInAnyCase(name) || isEmpty(value)) {
      const advice = owner.hasInAnyCase(name) ? " A column has this name in another case." : "";
      return new Fault((place, column) =>
        errorAt(place, column, unknownColumn(childrenOf(owner.toField().type), name) + advice),
      );
    }
    const { maxColumns, reserved } = this.#policy;
    if (this.#schema.size >= maxColumns)
      return faultOf(
        `mergeSchema adds no column to a table that has ${maxColumns.toLocaleString("en")}, which is the limit.`,
      );
    if (name === "" || /[\0\p{Surrogate}]/u.test(name)) return faultOf("this key cannot be the name of a column.");
    if (owner.path.length === 0 && reserved?.has(name.toLowerCase()))
      return faultOf("change feeds or Spark use this name themselves. To have such a column, add it with alter first.");
    const type = typeOfValue(value);
    if (!type) return unknownType("its value is of a class that has no type of column");
    const member = this.#schema.add(owner, newField(name, type));
    let inner = member;
    while (inner.field.type.kind === "list") inner = inner.children.get("element")!;
    const isStruct = inner.field.type.kind === "struct";
    // A struct is checked as each of its members is added, since no table can have an empty one.
    const parts = (isStruct ? undefined : this.#checkAdded(member)) ?? this.#split(member, value);
    const isHollow = isStruct && inner.children.size === 0 && !(parts instanceof Fault);
    return isHollow ? unknownType("its objects have no keys that can be columns") : parts;
  }

  #checkAdded({ path, field }: GrowingField): Fault | undefined {
    const { checkSchema, unchecked } = this.#policy;
    if (!checkSchema || unchecked?.has(memberKey(path, field))) return undefined;
    const key = JSON.stringify(path);
    const reason = this.#refusedPaths.get(key) ?? refusalOf(() => checkSchema(this.schema))?.message;
    if (reason === undefined) return undefined;
    if (this.#refusedPaths.size < this.#policy.maxColumns) this.#refusedPaths.set(key, reason);
    return faultOf(reason);
  }

  /** An element that does not fit is a fault of the whole list, because a null in its place would be a false element. */
  #elements(element: GrowingField, items: readonly unknown[]): Parts | Fault {
    const kept = new Array<unknown>(items.length);
    let rescued: unknown[] | undefined;
    for (let index = 0; index < items.length; index++) {
      const parts = this.#split(element, items[index]);
      if (parts instanceof Fault) return parts.within(index);
      kept[index] = parts.kept;
      if (parts.rescued !== undefined) (rescued ??= new Array<unknown>(items.length).fill(null))[index] = parts.rescued;
    }
    return { kept, rescued };
  }

  #entries(node: GrowingField, map: Map<unknown, unknown> | Record<string, unknown>): Parts | Fault {
    const { rescue, skipsChecks } = this.#policy;
    const entries: [unknown, unknown][] = isMap(map) ? [...map] : Object.entries(map);
    const rebuild = (some: [unknown, unknown][]): unknown => (isMap(map) ? new Map(some) : Object.fromEntries(some));
    const keys = rebuild(entries.map(([key]) => [key, null]));
    if (!skipsChecks && !this.#holds(keysField(node), keys)) return misfit(keysField(node), keys);
    const [kept, rescued]: [[unknown, unknown][], [unknown, unknown][]] = [[], []];
    for (const [key, value] of entries) {
      const { added } = this.#schema;
      const parts = this.#split(node.children.get("value")!, value);
      if (parts instanceof Fault) {
        if (!rescue) return parts.within("value");
        this.#schema.undoTo(added);
        rescued.push([key, value ?? null]);
      } else {
        kept.push([key, parts.kept]);
        if (parts.rescued !== undefined) rescued.push([key, parts.rescued]);
      }
    }
    return { kept: rebuild(kept), rescued: rescued.length > 0 ? rebuild(rescued) : undefined };
  }

  #holds(field: Field, value: unknown): boolean {
    if (this.#policy.neverEmpty?.includes(field) && (value === "" || (isUint8Array(value) && value.length === 0)))
      return false;
    return (this.#policy.holds ?? holds)(field, value);
  }

  #isRequired({ field, path }: GrowingField): boolean {
    return field.required && !(path.length === 1 && this.#policy.filled?.includes(field.name));
  }
}

const keysFields = new WeakMap<GrowingField, Field>();

/** A map's field with values that are always null, for checking its keys alone. */
function keysField(map: GrowingField): Field {
  if (!keysFields.has(map)) {
    const key = map.children.get("key")!.field;
    keysFields.set(map, newField(map.field.name, { kind: "map", key, value: newField("value", { kind: "void" }) }));
  }
  return keysFields.get(map)!;
}
