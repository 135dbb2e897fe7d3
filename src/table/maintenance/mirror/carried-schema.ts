import type { FormatName } from "../../../formats/format.js";
import type { MirrorConfiguration } from "../../../formats/mirror.js";
import { quoted } from "../../../util/errors.js";
import { dottedName } from "../../../model/types/schema.js";
import { formatType, mapChildren, type Field, type Schema, type Type } from "../../../model/types/types.js";
import { refusal } from "./stored-columns.js";

/** How a table is to look in the other format. */
export interface Translation extends MirrorConfiguration {
  /** The owner's fields that have a place in `schema`, in the same order. */
  readonly carried: Schema;
  /** Sentences for the user on what could not be carried over unchanged. */
  readonly notes: readonly string[];
}

type Kind = Type["kind"];

const LACKS: Readonly<Record<FormatName, readonly Kind[]>> = {
  delta: ["time", "uuid", "timestamp_ns", "timestamptz_ns", "variant", "void"],
  iceberg: ["variant", "void"],
};

/** Replacements for types that the other format lacks. Parquet stores each pair in a compatible way. */
const STAND_INS: Readonly<Partial<Record<Kind, "int" | "binary">>> = { byte: "int", short: "int", fixed: "binary" };

/** The owner's columns in the other format's types, still with the owner's ids and physical names. */
export function carrySchema(owner: Schema, to: FormatName): { carried: Schema; schema: Schema; notes: string[] } {
  const notes = owner
    .filter(({ type }) => type.kind === "void")
    .map(({ name }) => `Column ${quoted(name)} is left out: it is of type void, and always null.`);
  const carry = (field: Field, parents: readonly Field[]): Field => {
    const path = [...parents, field];
    const [column, type] = [quoted(dottedName(path)), formatType(field.type)];
    if (LACKS[to].includes(field.type.kind)) {
      throw refusal(`column ${column} is of type ${type}, which a mirror in the ${to} format cannot have`);
    }
    const kind = STAND_INS[field.type.kind];
    if (kind) notes.push(`Column ${column} is of type ${kind} in the mirror, not ${type}.`);
    const { initialDefault, writeDefault, ...rest } = field;
    if ((initialDefault ?? writeDefault) !== undefined) notes.push(`The default of column ${column} is left out.`);
    return { ...rest, type: kind ? { kind } : mapChildren(field.type, (child) => carry(child, path)) };
  };
  const carried = owner.filter(({ type }) => type.kind !== "void");
  return { carried, schema: carried.map((field) => carry(field, [])), notes };
}
