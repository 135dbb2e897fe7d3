import { HIDDEN, packStruct, sqlNames } from "../../../engine/sql/sql-text.js";
import type { Field, Schema } from "../../../model/types/types.js";

// After the join, the target's and the source's columns stand side by side under numbered names. The caller's
// expressions say `target.x` and `source.x`, so each row is also kept as a struct, but only with the columns that
// those expressions read: DuckDB copies a struct's type for each use of it, which is quadratic on a wide table.

export type Side = "target" | "source";

/** The name, after the join, of the column at this index of one side's schema. */
export function joinedColumn(side: Side, index: number): string {
  return `${HIDDEN}${side}_${index}`;
}

/** The items to select from the join for one side: the columns that are `copied`, and the struct of those `named`. */
export function joinedItems(
  side: Side,
  schema: Schema,
  copied: ReadonlySet<Field>,
  named: ReadonlySet<Field>,
): string[] {
  const names = sqlNames(schema);
  const columns = schema.flatMap((field, index) =>
    copied.has(field) ? `${side}.${names[index]} AS ${joinedColumn(side, index)}` : [],
  );
  const members = names.filter((_, index) => named.has(schema[index]!));
  if (members.length === 0) return columns;
  const struct = packStruct(
    members,
    members.map((name) => `${side}.${name}`),
  );
  return [...columns, `${struct} AS ${side}`];
}
