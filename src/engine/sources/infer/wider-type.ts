import { newField } from "../../../model/schema/schema-spec.js";
import type { Field, Type } from "../../../model/types/types.js";
import { memberKey, mergeTypes, type InferredType } from "./inferred-type.js";

const NUMBERS: readonly Type["kind"][] = ["byte", "short", "int", "long", "float", "double"];

/** As `mergeTypes`, where a column that two files declare differently gets the wider type, and not the first file's. */
export function mergeWidening(a: InferredType, b: InferredType): InferredType {
  const later = new Map(b.members?.map(([name, { declared }]) => [memberKey(name), declared]));
  const merged = mergeTypes(a, b);
  const members = merged.members!.map(([name, member]) => {
    const [first, second] = [member.declared, later.get(memberKey(name))];
    return [name, first && second ? { ...member, declared: wider(first, second) } : member] as const;
  });
  return { ...merged, members };
}

/** If no type is wider than both, it is the first. The load then refuses any value that does not fit. */
function wider(a: Type, b: Type): Type {
  if (a.kind === "void") return b;
  if (a.kind !== b.kind && NUMBERS.includes(a.kind) && NUMBERS.includes(b.kind)) {
    const type = NUMBERS.indexOf(a.kind) > NUMBERS.indexOf(b.kind) ? a : b;
    return type.kind === "float" ? { kind: "double" } : type;
  }
  if (a.kind === "decimal" && b.kind === "decimal") {
    const scale = Math.max(a.scale, b.scale);
    const precision = Math.max(a.precision - a.scale, b.precision - b.scale) + scale;
    return precision <= 38 ? { kind: "decimal", precision, scale } : a;
  }
  if (a.kind === "list" && b.kind === "list") return { ...a, element: widerField(a.element, b.element) };
  if (a.kind === "map" && b.kind === "map") return { ...a, value: widerField(a.value, b.value) };
  if (a.kind !== "struct" || b.kind !== "struct") return a;
  const fields = new Map<string, Field>();
  for (const field of [...a.fields, ...b.fields]) {
    const earlier = fields.get(field.name.toLowerCase());
    fields.set(field.name.toLowerCase(), earlier ? widerField(earlier, field) : field);
  }
  return { ...a, fields: [...fields.values()] };
}

const widerField = (a: Field, b: Field): Field => newField(a.name, wider(a.type, b.type));
