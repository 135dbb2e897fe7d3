// What both formats use to describe a table of the other format in their own terms.

import type { DataFile } from "../model/table/data-file.js";
import { identityIndex } from "../model/table/pruning.js";
import { quoted, UnsupportedError } from "../util/errors.js";
import { dottedName, walkFields } from "../model/types/schema.js";
import { formatType, mapChildren, spatialOf, type Field, type Schema, type Type } from "../model/types/types.js";
import type { Value } from "../model/types/values.js";
import type { FormatName } from "./format.js";

/** The types that a mirror in one format must replace or refuse. */
export interface MirrorTypes {
  readonly format: FormatName;
  readonly refused: readonly Type["kind"][];
  /** For each type that the format lacks, one of its own types that has the same Parquet encoding. */
  readonly storedAlike: Readonly<Partial<Record<Type["kind"], "int" | "binary">>>;
}

/** The owner's columns in the other format's types, still with the owner's ids and physical names. */
export function carrySchema(owner: Schema, to: MirrorTypes): { carried: Schema; schema: Schema; notes: string[] } {
  const notes = owner
    .filter(({ type }) => type.kind === "void")
    .map(({ name }) => `Column ${quoted(name)} is left out: it is of type void, and always null.`);
  const carry = (field: Field, parents: readonly Field[]): Field => {
    const path = [...parents, field];
    const [column, type] = [quoted(dottedName(path)), formatType(field.type)];
    if (to.refused.includes(field.type.kind) || spatialOf(field.type)) {
      throw refusal(`column ${column} is of type ${type}, which a mirror in the ${to.format} format cannot have`);
    }
    const kind = to.storedAlike[field.type.kind];
    if (kind) notes.push(`Column ${column} is of type ${kind} in the mirror, not ${type}.`);
    const { initialDefault, writeDefault, ...rest } = field;
    if ((initialDefault ?? writeDefault) !== undefined) notes.push(`The default of column ${column} is left out.`);
    return { ...rest, type: kind ? { kind } : mapChildren(field.type, (child) => carry(child, path)) };
  };
  const carried = owner.filter(({ type }) => type.kind !== "void");
  return { carried, schema: carried.map((field) => carry(field, [])), notes };
}

/** Each of the owner's fields with the mirror's field in the same place. */
export function pairFields(owner: Schema, mirror: Schema): { field: Field; twin: Field; path: readonly Field[] }[] {
  const twins = [...walkFields(mirror)];
  return Array.from(walkFields(owner), ({ field, path }, index) => ({ field, path, twin: twins[index]!.field }));
}

/** The file's partition value for a column. Undefined unless the file is partitioned by that column, untransformed. */
export function identityValue({ spec, partition }: DataFile, id: number): Value | null | undefined {
  const index = identityIndex(spec, id);
  return index < 0 ? undefined : (partition[index] ?? null);
}

export const REWRITE = "Write the table's rows again with Varve, and convert then.";

export function refusal(reason: string, advice = "Copy the rows to a new table instead."): UnsupportedError {
  return new UnsupportedError(`Cannot convert: ${reason}. ${advice}`);
}
