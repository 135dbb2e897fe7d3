import type { FileLayout } from "../../../model/table/configuration.js";
import { isStoredId, type Field } from "../../../model/types/types.js";
import { groupBy, memoizeWeakly } from "../../../util/collections.js";
import { HIDDEN } from "../../sql/sql-text.js";
import type { StoredColumn } from "./column-tree.js";

export type Matching = Pick<FileLayout, "matchBy" | "nameMapping">;

/**
 * The indexes of the columns, of a file or of one of its structs, that could be the field. `fields` has the field and
 * its siblings. More than one index means that the file is ambiguous.
 */
export function candidatesFor(
  field: Field,
  fields: readonly Field[],
  columns: readonly StoredColumn[],
  { matchBy, nameMapping }: Matching,
): readonly number[] {
  const { byId, byName, byLowerCase } = indexOf(columns);
  if (matchBy === "id" && isStoredId(field.id)) {
    const named = () => [...new Set(nameMapping?.get(field.id))].flatMap((name) => byName.get(name) ?? []);
    // A field may have had several names. A file holds only one of them, unless a name was reused for another column.
    return (
      byId.get(field.id) ??
      firstName(
        named().filter((index) => columns[index]!.id === undefined),
        columns,
      )
    );
  }
  const exact = byName.get(field.physicalName);
  if (exact) return exact;
  const lowerCase = field.physicalName.toLowerCase();
  const twins = (twinsOf(fields).get(lowerCase) ?? []).map((index) => fields[index]!.physicalName);
  // Letter case is ignored, as Spark ignores it, but a column that has exactly another field's name is that field's.
  const others = byLowerCase.get(lowerCase)?.filter((index) => !twins.includes(columns[index]!.name)) ?? [];
  if (twins.length < 2) return others;
  // Release 0.1 wrote the second of two such fields under the name that stands for it in SQL.
  return byName.get(`${HIDDEN}column_${fields.indexOf(field)}`) ?? [...others, ...others];
}

/** Keeps only the columns that have the same name as the earliest of them. */
function firstName(indexes: readonly number[], columns: readonly StoredColumn[]): number[] {
  const name = columns[Math.min(...indexes)]?.name;
  return indexes.filter((index) => columns[index]!.name === name);
}

/** The first index that `candidatesFor` gives, or -1. */
export function indexOfColumn(...match: Parameters<typeof candidatesFor>): number {
  return candidatesFor(...match)[0] ?? -1;
}

/** The column at the end of a path through structs, and where each step lies among its siblings. */
export function locateColumn(
  [field, ...rest]: readonly Field[],
  fields: readonly Field[],
  columns: readonly StoredColumn[],
  matching: Matching,
): { column: StoredColumn; indexes: number[] } | undefined {
  const index = indexOfColumn(field!, fields, columns, matching);
  const [column, { type }] = [columns[index], field!];
  if (!column || rest.length === 0) return column && { column, indexes: [index] };
  if (column.kind !== "struct" || type.kind !== "struct") return undefined;
  const inner = locateColumn(rest, type.fields, column.children, matching);
  return inner && { column: inner.column, indexes: [index, ...inner.indexes] };
}

const indexOf = memoizeWeakly((columns: readonly StoredColumn[]) => ({
  byId: positionsBy(columns, ({ id }) => id),
  byName: positionsBy(columns, ({ name }) => name),
  byLowerCase: positionsBy(columns, ({ name }) => name.toLowerCase()),
}));

const twinsOf = memoizeWeakly((fields: readonly Field[]) =>
  positionsBy(fields, ({ physicalName }) => physicalName.toLowerCase()),
);

function positionsBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): ReadonlyMap<Key, number[]> {
  return groupBy(items.keys(), (index) => keyOf(items[index]!));
}
