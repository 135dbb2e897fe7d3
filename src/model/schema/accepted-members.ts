// Finds which new fields a format accepts. Checking a schema takes time in proportion to its size, so checking each new
// field alone would take quadratic time. They are tried all together and then in halves, which is quick when few are
// refused.

import { walkFields } from "../types/schema.js";
import { childrenOf, formatType, mapChildren, type Field, type Schema } from "../types/types.js";

/** Identifies a struct member or column that has no struct within it, by its names from the top and its type. */
export function memberKey(names: readonly string[], { type }: Field): string {
  return JSON.stringify([names, formatType(type)]);
}

/** The keys of those members of `after` that `before` lacks, and that can be added together. */
export function acceptedMembers(before: Schema, after: Schema, accepts: (schema: Schema) => boolean): Set<string> {
  const old = new Set(leavesOf(before).map(keyOf));
  const leaves = leavesOf(after);
  const kept = leaves.filter((path) => old.has(keyOf(path)));
  const tryAdding = (some: readonly Path[]): void => {
    if (accepts(only(after, new Set([...kept, ...some].flat())))) kept.push(...some);
    else if (some.length > 1) {
      tryAdding(some.slice(0, some.length >> 1));
      tryAdding(some.slice(some.length >> 1));
    }
  };
  tryAdding(leaves.filter((path) => !old.has(keyOf(path))));
  return new Set(kept.map(keyOf));
}

type Path = readonly Field[];

function leavesOf(schema: Schema): Path[] {
  return Array.from(walkFields(schema), ({ path }) => path).filter(
    (path) => childrenOf(path.at(-1)!.type).length === 0,
  );
}

/** The element of a list belongs to the member that has the list. */
function keyOf(path: Path): string {
  const end = path.findLastIndex((_, index) => path[index - 1]?.type.kind !== "list");
  const names = path.slice(0, end + 1).map(({ name }) => name);
  return memberKey(names, path[end]!);
}

function only(fields: Schema, wanted: ReadonlySet<Field>): Field[] {
  const within = (field: Field): Field => {
    const { type } = field;
    return {
      ...field,
      type: type.kind === "struct" ? { ...type, fields: only(type.fields, wanted) } : mapChildren(type, within),
    };
  };
  return fields.filter((field) => wanted.has(field)).map(within);
}
