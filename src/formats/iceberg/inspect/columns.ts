import { newField, parseField } from "../../../model/schema/schema-spec.js";
import { assignIds } from "../../../model/types/schema.js";
import type { Field, Type } from "../../../model/types/types.js";
import type { Datum } from "../../../model/types/values.js";
import type { MetadataTable } from "../../inspection.js";

/** A column of a metadata table, and its value for one item. */
export interface Column<Item> {
  readonly field: Field;
  readonly of: (item: Item) => Datum;
}

/** The metadata holds most longs as numbers, and every time in milliseconds. Both are converted here. */
export function column<Item>(
  name: string,
  spelled: Type | string,
  of: (item: Item) => Datum | undefined,
): Column<Item> {
  const type = typeof spelled === "string" ? parseField(name, spelled).type : spelled;
  const scale = type.kind === "long" ? 1n : type.kind === "timestamptz" ? 1000n : undefined;
  return {
    field: newField(name, type),
    of(item) {
      const value = of(item) ?? null;
      return scale && typeof value === "number" ? BigInt(value) * scale : value;
    },
  };
}

/** A struct of the columns, in a list. The list is empty if there are no members, as for an unpartitioned table. */
export function struct<Item>(name: string, members: readonly Column<Item>[]): Column<Item>[] {
  if (members.length === 0) return [];
  const type = { kind: "struct", fields: members.map(({ field }) => field) } as const;
  return [column(name, type, (item) => members.map(({ of }) => of(item)))];
}

export function tableOf<Item>(
  columns: readonly Column<Item>[],
  items: () => readonly Item[] | Promise<readonly Item[]>,
): MetadataTable {
  return {
    columns: assignIds(columns.map(({ field }) => field)),
    async read(names) {
      const all = await items();
      const wanted = names.map((name) => columns.find(({ field }) => field.name === name)!);
      return { length: all.length, columns: wanted.map(({ of }) => all.map((item) => of(item))) };
    },
  };
}
