import { ownerOf, withOwnMembers } from "../../engine/expression/stand-ins.js";
import { assignIds } from "../../model/types/schema.js";
import type { Field } from "../../model/types/types.js";
import type { QueryText } from "./query-text.js";
import type { QueryNode } from "./query-tree.js";

/** The columns of a query as its user is to see them. */
export function resultColumns(described: readonly Field[], { tree, standIns, withUserNames }: QueryText): Field[] {
  const items = (tree.root as QueryNode).select_list ?? [];
  // A row is an object, so its keys must be unique. A second `id` becomes `id_1`.
  const [taken, takenInAnyCase] = [new Set<string>(), new Set<string>()];
  const columns = described.map((field, index) => {
    const written = items.length === described.length ? items[index]!.column_names?.at(-1) : undefined;
    const twin =
      standIns.find(({ name, standIn }) => name === written && standIn === field.name) ??
      ownerOf(field.name, described, standIns);
    const own = twin?.name ?? withUserNames(field.name);
    const isTaken = (name: string): boolean => (twin ? taken.has(name) : takenInAnyCase.has(name.toLowerCase()));
    let name = own;
    for (let copy = 1; isTaken(name); copy++) name = `${own}_${copy}`;
    taken.add(name);
    if (!twin) takenInAnyCase.add(name.toLowerCase());
    return { ...field, name, physicalName: name, type: withOwnMembers(field.type, name, standIns) };
  });
  return assignIds(columns);
}
