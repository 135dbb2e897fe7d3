import { foldCase, unquote } from "../../util/sql-lexer.js";
import { sqlNames } from "../../engine/sql/sql-text.js";
import type { StandIn } from "../../engine/expression/stand-ins.js";
import { InputError, quoted } from "../../util/errors.js";
import { assignIds } from "../../model/types/schema.js";
import { mapChildren, type Field, type Type } from "../../model/types/types.js";
import type { QueryText } from "./query-text.js";
import type { QueryNode } from "./query-tree.js";

/** The columns of a query as its user is to see them. */
export function resultColumns(described: readonly Field[], { tree, standIns, tidy }: QueryText): Field[] {
  const items = (tree.root as QueryNode).select_list ?? [];
  // A row is an object, so its keys must be unique. A second `id` becomes `id_1`.
  const [taken, takenInAnyCase] = [new Set<string>(), new Set<string>()];
  const columns = described.map((field, index) => {
    const written = items.length === described.length ? items[index]!.column_names?.at(-1) : undefined;
    const twin =
      standIns.find(({ name, standIn }) => name === written && standIn === field.name) ??
      ownerOf(field.name, described, standIns);
    const own = twin?.name ?? tidy(field.name);
    const isTaken = (name: string): boolean => (twin ? taken.has(name) : takenInAnyCase.has(name.toLowerCase()));
    let name = own;
    for (let copy = 1; isTaken(name); copy++) name = `${own}_${copy}`;
    taken.add(name);
    if (!twin) takenInAnyCase.add(name.toLowerCase());
    return { ...field, name, physicalName: name, type: withOwnMembers(field.type, name, standIns) };
  });
  return assignIds(columns);
}

/** The field that a name stands in for. Fields of different structs can have the same stand-in. */
function ownerOf(standIn: string, beside: readonly Field[], standIns: readonly StandIn[]): StandIn | undefined {
  const all = standIns.filter((twin) => twin.standIn === standIn);
  const likely = all.filter((twin) => beside.some(({ name }) => foldCase(name) === foldCase(twin.name)));
  const candidates = likely.length > 0 ? likely : all;
  const names = [...new Set(candidates.map(({ name }) => quoted(name)))];
  if (names.length > 1) throw new InputError(`A column could be ${names.join(" or ")}. Give each an alias.`);
  return candidates[0];
}

function withOwnMembers(type: Type, column: string, standIns: readonly StandIn[]): Type {
  const inner = mapChildren(type, (child) => ({ ...child, type: withOwnMembers(child.type, column, standIns) }));
  if (inner.kind !== "struct") return inner;
  const fields = inner.fields.map((field, index) => {
    // The members of a tuple such as `(1, 2)` have no names, and DuckDB casts them by position.
    const name = ownerOf(field.name, inner.fields, standIns)?.name ?? (field.name || `_${index + 1}`);
    return { ...field, name, physicalName: name };
  });
  // DuckDB casts any other struct by name, and would give null for a member that it did not find.
  const lost = inner.fields.findIndex(({ name }, index) => name !== "" && name !== unquote(sqlNames(fields)[index]!));
  if (lost >= 0)
    throw new InputError(
      `Column ${quoted(column)} cannot have a member called ${quoted(fields[lost]!.name)}. Rename it.`,
    );
  return { kind: "struct", fields };
}
