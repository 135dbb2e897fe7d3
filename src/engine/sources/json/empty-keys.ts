// With `mergeSchema`, a new key whose values in a JSON file are all null, [] or {} gets no column until a later write
// shows its type.
import { isEmpty } from "../../../model/schema/value-types.js";
import { childrenOf, type Schema, type Type } from "../../../model/types/types.js";
import { exactJson, WideNumber } from "../../../model/values/exact-json.js";
import { isObject } from "../../../model/values/row-objects.js";
import { matchField } from "../../sql/conform.js";
import type { InferredType } from "../infer/inferred-type.js";
import { parseObject } from "./edited-objects.js";

/** The type of a JSON file's rows, without the keys that tell nothing of their type. */
export function withoutEmptyMembers(inferred: InferredType): InferredType {
  const members = inferred.members
    ?.filter(([, member]) => !isAlwaysEmpty(member))
    .map(([name, member]) => [name, withoutEmptyMembers(member)] as const);
  return { ...inferred, members, element: inferred.element && withoutEmptyMembers(inferred.element) };
}

/** Whether the rows have a key that is always empty, and that `type` has no field for. */
export function hasEmptyMembers({ members = [], element }: InferredType, type: Type | undefined): boolean {
  const children = type ? childrenOf(type) : [];
  if (type && children.length === 0) return false;
  if (element) return hasEmptyMembers(element, children[0]?.type);
  return members.some(([name, member]) => {
    const inner = type?.kind === "map" ? type.value.type : matchField(children, name)?.type;
    return isAlwaysEmpty(member) && !inner ? true : hasEmptyMembers(member, inner);
  });
}

/** A type has no `origins` if its values were not looked at, and an object has no `members` if it has very many. */
function isAlwaysEmpty({ kinds, origins, members, element }: InferredType): boolean {
  if (!origins || kinds.length > 1) return false;
  if (kinds[0] === "array") return element !== undefined && isAlwaysEmpty(element);
  if (kinds[0] === "object") return members?.every(([, member]) => isAlwaysEmpty(member)) ?? false;
  return kinds.length === 0;
}

/** The text of an object, without the empty keys that the schema lacks. */
export function dropEmptyKeys(json: string, schema: Schema): string {
  let isChanged = false;
  const drop = (value: unknown, type: Type): void => {
    if (type.kind === "list" && Array.isArray(value)) for (const item of value) drop(item, type.element.type);
    if (!isObject(value) || (type.kind !== "struct" && type.kind !== "map")) return;
    for (const [key, item] of Object.entries(value)) {
      const field = type.kind === "map" ? type.value : matchField(type.fields, key);
      if (field) drop(item, field.type);
      else if (isEmpty(item)) isChanged = delete value[key];
    }
  };
  const row = parseObject(json, (text) => new WideNumber(text));
  drop(row, { kind: "struct", fields: schema });
  return isChanged ? exactJson(row) : json;
}
