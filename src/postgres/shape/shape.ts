// What a copy knows of its source's definition, and which changes to that it can follow without being copied again.

import { isDeepStrictEqual } from "node:util";

/** One column that is copied. */
export interface Column {
  /** The column's `attnum`. Postgres never reuses one within a table. */
  readonly number: number;
  readonly name: string;
  readonly typeId: number;
  readonly modifier: number;
  /** Its type in the lake. */
  readonly type: string;
  /** The value, as text, that the column has in rows which were written before it was added. */
  readonly fill: string | null;
  /** The id of the transaction that last changed the column's definition. */
  readonly version: string;
  /** What the text of its values depends on: each label of an enum, and the attributes of each composite type. */
  readonly typeParts: readonly string[];
}

export interface Shape {
  readonly columns: readonly Column[];
  /** Empty if rows can be told apart only by all their values. */
  readonly key: readonly string[];
  /** For the table and each partition, by oid, a value that changes when it is rewritten, truncated or attached. */
  readonly files: Readonly<Record<string, string>>;
  /** The highest number that a column has had, counting those that are dropped or generated. */
  readonly lastNumber: number;
  /** The number of columns that the table had when it was copied. Any others were added since. */
  readonly copiedColumns: number;
  /** In a copy's shape, the membership of the publication under which it was copied. */
  readonly membership?: number;
}

/**
 * How a source table differs from its copy's shape, or undefined if it does not. `grown` is the new shape if columns or
 * partitions were added. `recopy` is the reason why the table must be copied again. `refreshed` is the new shape if no
 * row is affected. That is stored too, because two harmless changes could otherwise look like one that alters rows.
 */
export type ShapeChange = { readonly grown?: Shape; readonly refreshed?: Shape; readonly recopy?: string } | undefined;

/** Ends a session, so that the next one looks at the tables again. */
export class ShapeChanged extends Error {
  /** A table whose changes did not fit its shape. */
  readonly suspect: string | undefined;

  constructor(suspect?: string) {
    super("A table's definition has changed.");
    this.suspect = suspect;
  }
}

const VARCHAR = 1043;

/** Whether the two columns' values mean the same. Changing the length of a `varchar` changes no value. */
export function isSameColumn(a: Column, b: Pick<Column, "name" | "typeId" | "modifier"> | undefined): boolean {
  return a.name === b?.name && a.typeId === b.typeId && (a.modifier === b.modifier || a.typeId === VARCHAR);
}

export function compareShapes(old: Shape, now: Shape, isPartitioned: boolean): ShapeChange {
  const recopy = whyRowsMayDiffer(old, now, isPartitioned);
  if (recopy !== undefined) return { recopy };
  // Postgres forgets a column's fill when it rewrites the table, but changes from before the column may be still to come.
  const columns = now.columns.map((column, index) => ({ ...column, fill: (old.columns[index] ?? column).fill }));
  const shape = { ...old, columns, files: now.files, lastNumber: now.lastNumber };
  if (columns.length > old.columns.length || Object.keys(now.files).some((oid) => !(oid in old.files)))
    return { grown: shape };
  return isDeepStrictEqual(shape, old) ? undefined : { refreshed: shape };
}

/**
 * Says why the table must be copied again, if it must. Postgres sends nothing for rows that a change of definition
 * alters, so any change that might have altered some counts.
 */
function whyRowsMayDiffer(old: Shape, now: Shape, isPartitioned: boolean): string | undefined {
  const isRewritten = Object.entries(old.files).some(([oid, file]) => now.files[oid] !== file);
  // Postgres sends a TRUNCATE of the whole table, but nothing for the rows that leave with one partition.
  if (isRewritten && isPartitioned) return "a partition was detached, dropped, truncated or rewritten";
  for (const [index, column] of old.columns.entries()) {
    const other = now.columns[index];
    if (!other || !isSameColumn(column, other) || column.number !== other.number || column.type !== other.type)
      return `its column ${column.name} was dropped, renamed or given another type`;
    const typeParts = new Set(other.typeParts);
    if (!column.typeParts.every((part) => typeParts.has(part)))
      return `the type of its column ${column.name} was altered`;
    // ALTER COLUMN ... USING can change every value and keep the type.
    if (isRewritten && column.version !== other.version) return `its column ${column.name} was rewritten`;
  }
  if (!isDeepStrictEqual(old.key, now.key)) return "its key has changed";
  const added = now.columns.slice(old.columns.length);
  // A default such as random() is written into each row.
  if (isRewritten && added[0]) return `it has the new column ${added[0].name}, and was rewritten`;
  const wasGenerated = added.find(({ number }) => number <= old.lastNumber);
  if (wasGenerated) return `its column ${wasGenerated.name} is no longer generated`;
  // Changes identify columns by name, so values of a column that was added and dropped could be mistaken for those of a
  // later column.
  if (now.lastNumber !== old.lastNumber + added.length) return "a column was added that is generated or is gone again";
  return undefined;
}
