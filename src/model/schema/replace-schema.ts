import { dottedName, fieldsById, walkFields } from "../types/schema.js";
import { childrenOf, formatType, mapChildren, type Field, type Schema } from "../types/types.js";

/**
 * Gives ids to the schema that replaces `before`. A field keeps the id of the old field with its name if it can hold
 * all of that field's values, so that the two versions can be compared. Any other gets the id 0, which marks a new
 * field.
 */
export function withInheritedIds(before: Schema, after: Schema): Schema {
  return after.map((field) => {
    const old = before.find(({ name }) => name === field.name);
    const kept = old && holds(field, old) ? old : undefined;
    const children = withInheritedIds(kept ? childrenOf(kept.type) : [], childrenOf(field.type));
    let position = 0;
    const type = mapChildren(field.type, () => children[position++]!);
    return { ...field, id: kept?.id ?? 0, physicalName: kept?.physicalName ?? field.physicalName, type };
  });
}

function holds(field: Field, old: Field): boolean {
  if (field.type.kind !== old.type.kind || (field.required && !old.required)) return false;
  const [children, earlier] = [childrenOf(field.type), childrenOf(old.type)];
  // A struct can gain and lose members, but a list or a map cannot have another element.
  if (field.type.kind === "struct") return true;
  if (children.length === 0) return formatType(field.type) === formatType(old.type);
  return children.every((child, index) => holds(child, earlier[index]!));
}

/** For two copies of one schema with different ids: returns a function that maps an id in `from` to the id in `to`. */
export function renumbering(from: Schema, to: Schema): (id: number) => number {
  const ids = new Map(Array.from(walkFields(to), ({ field, path }) => [dottedName(path), field.id]));
  return (id) => ids.get(dottedName(fieldsById(from).get(id)!.path))!;
}
