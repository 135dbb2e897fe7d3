import { newField } from "../../../model/schema/schema-spec.js";
import type { Field, Schema, Type } from "../../../model/types/types.js";
import type { Session } from "../../duckdb/engine.js";
import type { Kind } from "./kinds.js";
import type { ColumnProbe, Values } from "./profile-columns.js";

/** What was seen in a column, from which its type is inferred. Those of several files can be merged. */
export interface InferredType {
  readonly kinds: readonly Kind[];
  /** The type that a Parquet file gives it. */
  readonly declared?: Type;
  /** The most digits before and after the point, where a number has more than a double keeps. */
  readonly digits?: readonly [whole: number, scale: number];
  readonly members?: readonly (readonly [name: string, inferred: InferredType])[];
  readonly element?: InferredType;
  /** Where the values can be read again, in each file that has them as text. */
  readonly origins?: readonly ColumnOrigin[];
  /** Sentences for the user about content that was left out of the rows, such as a title. */
  readonly notes?: readonly string[];
}

/** Members whose names differ only in case or surrounding spaces are the same member. */
export const memberKey = (name: string): string => name.trim().toLowerCase();

export function mergeTypes(a: InferredType, b: InferredType): InferredType {
  const members = new Map<string, readonly [string, InferredType]>();
  for (const [name, inferred] of [...(a.members ?? []), ...(b.members ?? [])]) {
    const key = memberKey(name);
    const earlier = members.get(key);
    members.set(key, earlier ? [earlier[0], mergeTypes(earlier[1], inferred)] : [name, inferred]);
  }
  const most = (index: 0 | 1): number => Math.max(a.digits?.[index] ?? 0, b.digits?.[index] ?? 0);
  return {
    kinds: [...new Set([...a.kinds, ...b.kinds])],
    declared: a.declared ?? b.declared,
    digits: [most(0), most(1)],
    members: [...members.values()],
    notes: [...new Set([...(a.notes ?? []), ...(b.notes ?? [])])],
    origins: [...(a.origins ?? []), ...(b.origins ?? [])],
    element: a.element && b.element ? mergeTypes(a.element, b.element) : (a.element ?? b.element),
  };
}

export function fieldsOf(inferred: InferredType): Field[] {
  return mergeTypes(inferred, { kinds: [] }).members!.map(([name, member]) => newField(name, typeOf(member)));
}

const STRING = { kind: "string" } as const;

export function typeOf(inferred: InferredType): Type {
  const { kinds, declared, digits: [whole, scale] = [0, 0], element = { kinds: [] } } = inferred;
  const only = (...allowed: Kind[]): boolean => kinds.every((kind) => allowed.includes(kind));
  if (declared) return declared;
  // A column that holds only "NO" stays text, since that may be Norway's country code.
  if (only("no")) return STRING;
  if (only("boolean", "no")) return { kind: "boolean" };
  if (only("integer", "long")) return { kind: "long" };
  if (only("integer", "double", "exponent")) return { kind: "double" };
  if (only("integer", "long", "double", "precise") && whole + scale <= 38)
    return { kind: "decimal", precision: 38, scale };
  if (only("date")) return { kind: "date" };
  if (only("date", "timestamp")) return { kind: "timestamp" };
  if (only("timestamptz")) return { kind: "timestamptz" };
  if (only("array")) return { kind: "list", element: newField("element", typeOf(element)) };
  if (!only("object")) return STRING;
  const fields = fieldsOf(inferred);
  if (fields.length > 0 && fields.every(({ name }) => name !== "" && !name.includes("\0")))
    return { kind: "struct", fields };
  return { kind: "map", key: newField("key", STRING, true), value: newField("value", STRING) };
}

/**
 * Where to read a column's values in one file again. One value such as "Total" or "n/a" turns a whole column of numbers
 * into text, and this lets Varve find that value and tell the user.
 */
export interface ColumnOrigin {
  /** The file's `FileReader`. */
  readonly reader: {
    readonly file: { readonly name: string; readonly format: string };
    locate?(session: Session, fingerprint: string): Promise<string>;
    /** A sentence about a row that the table gets although it may not be data. */
    noteOnRows?(session: Session, schema: Schema): Promise<string | undefined>;
  };
  readonly values: Values;
  readonly probe: ColumnProbe<Kind>;
  /** The first rows have shown nothing that could be a number, a date or a boolean. */
  readonly isPlainText: boolean;
}

/** Removes the `origins`. Use it when the local copies of the files are about to be deleted. */
export function withoutOrigins({ members, element, ...rest }: InferredType): InferredType {
  return {
    ...rest,
    origins: undefined,
    members: members?.map(([name, member]) => [name, withoutOrigins(member)]),
    element: element && withoutOrigins(element),
  };
}
