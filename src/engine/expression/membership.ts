import { NO_ROWS, OPAQUE, type Predicate } from "../../model/table/predicate.js";
import type { PrimitiveField } from "../../model/types/types.js";
import { compareValues, type Value } from "../../model/types/values.js";
import { pinnedSql, valueIn } from "../syntax/constants.js";
import { addListShortcut, inOwnType, membersOf, type ListColumn } from "../syntax/list-shortcuts.js";
import { writeList, type LongList } from "../syntax/long-lists.js";
import { literal, sqlType } from "../sql/sql-text.js";
import type { SyntaxNode } from "../syntax/syntax-node.js";
import type { SyntaxTree } from "../syntax/syntax-tree.js";
import { constantOf, pinConstant } from "../syntax/tree-constants.js";

/** What `pinConstant` gives for each item of a list. */
type Pinned = readonly (Value | null | undefined)[];

/** The predicate of `column IN (...)` or `(a, b) IN (...)`. Its constants are pinned to the columns' types. */
export function translateMembership(
  tree: SyntaxTree,
  node: SyntaxNode,
  columnOf: (node: SyntaxNode) => PrimitiveField | undefined,
  negated: boolean,
): Predicate {
  const [subject, ...items] = node.children!;
  const fields = membersOf(subject!).map(columnOf);
  const list = tree.longList(node);
  const rows = items.map(membersOf);
  const widths = list ? [list.columns.length] : rows.map((row) => row.length);
  if (!fields.some(Boolean) || widths.some((width) => width !== fields.length)) return OPAQUE;
  const pinned = list
    ? pinLongList(tree, node, list, fields)
    : fields.map((field, index) => rows.map((row) => pinItem(tree, row[index]!, field, fields.length > 1)));
  if (fields.length === 1) return amongValues(fields[0]!, pinned[0]!, negated);
  if (negated) return OPAQUE;
  // Inside a tuple, DuckDB takes null as equal to null.
  const terms = fields.map((field, index) =>
    field && !pinned[index]!.includes(null) ? amongValues(field, pinned[index]!, false) : OPAQUE,
  );
  return { op: "and", terms: [...terms, OPAQUE] };
}

/** Text in a tuple that Varve cannot read as a value of its column is left for DuckDB to convert. */
function pinItem(tree: SyntaxTree, item: SyntaxNode, field: PrimitiveField | undefined, inTuple: boolean) {
  const isLeft = !field || (inTuple && valueIn(constantOf(tree, item), field) === undefined);
  return isLeft ? undefined : pinConstant(tree, item, field);
}

function pinLongList(
  tree: SyntaxTree,
  node: SyntaxNode,
  list: LongList,
  fields: readonly (PrimitiveField | undefined)[],
): Pinned[] {
  const pinned = fields.map((field, index) =>
    list.columns[index]!.map((cell) => field && valueIn(cell.constant, field)),
  );
  const plain = (): string =>
    writeList(list, ({ constant, sql, typed }, index) => {
      const field = fields[index];
      const isLeft = !field || typed || (fields.length > 1 && valueIn(constant, field) === undefined);
      return (isLeft ? undefined : pinnedSql(constant, field)) ?? sql;
    });
  const isExact = fields.every((field, index) => !field || !pinned[index]!.includes(undefined));
  // Writing the list out throws for text that cannot be compared with the column. So an inexact list is written now,
  // not lazily.
  tree.replace(list, isExact ? plain : plain());
  addListShortcut(tree, node, list, () =>
    list.columns.map((cells, index) => {
      const field = fields[index];
      if (field && !pinned[index]!.includes(undefined)) return inColumnType(field, pinned[index]!);
      const hasPinned = field && !cells.every(({ typed, constant }) => typed ?? constant?.kind === "null");
      return hasPinned ? undefined : inOwnType(cells);
    }),
  );
  return pinned;
}

function inColumnType({ type }: PrimitiveField, values: Pinned): ListColumn {
  // The quoted part of a constant is the text that DuckDB reads as its value.
  const textOf = (value: Value): string => (typeof value === "string" ? value : literal(type, value).split("'")[1]!);
  return { type: sqlType(type), texts: values.map((value) => (value === null ? null : textOf(value!))) };
}

function amongValues(field: PrimitiveField, pinned: Pinned, negated: boolean): Predicate {
  // One item of a wider type would have the engine compare them all in that type.
  if (pinned.includes(undefined)) return OPAQUE;
  const values = pinned.filter((value): value is Value => value !== null).sort(compareValues);
  if (!negated) return { op: "in", field, values };
  return values.length < pinned.length ? NO_ROWS : { op: "notIn", field, excluded: values };
}
