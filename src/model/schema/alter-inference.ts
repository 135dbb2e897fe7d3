import { isMap } from "../../util/built-ins.js";
import { InputError, quoted } from "../../util/errors.js";
import { newField } from "./schema-spec.js";
import { MAX_SCHEMA_DEPTH, type Field, type Schema, type Type } from "../types/types.js";

/** The columns that the objects' keys name. A column takes its type from the schema, or else from its values. */
export function withObjectKeys(
  schema: Schema,
  objects: readonly unknown[],
  isWanted: (name: string) => boolean,
): Field[] {
  return membersOf(schema, objects, [], isWanted);
}

function membersOf(
  known: Schema,
  objects: readonly unknown[],
  path: readonly string[],
  isWanted: (name: string) => boolean = () => true,
): Field[] {
  const values = new Map<string, unknown[]>();
  for (const object of objects.filter(isObject)) {
    for (const [key, value] of Object.entries(object)) {
      if (!values.get(key)?.push(value)) values.set(key, [value]);
    }
  }
  const types = new Map(known.map(({ name, type }) => [name, type]));
  return [...values]
    .filter(([name]) => isWanted(name))
    .map(([name, items]) => newField(name, typeOf(types.get(name), items, [...path, name])));
}

function typeOf(known: Type | undefined, values: readonly unknown[], path: readonly string[]): Type {
  if (path.length > MAX_SCHEMA_DEPTH) throw new InputError(`The rows are nested more than ${MAX_SCHEMA_DEPTH} deep.`);
  const kind = known?.kind ?? kindOf(values, path);
  if (kind === "struct") {
    const fields = membersOf(known?.kind === "struct" ? known.fields : [], values, path);
    return known || fields.length > 0 ? { kind, fields } : cannotTell(path, "its objects are empty");
  }
  if (kind === "list") {
    const items = values.flatMap((value): unknown[] => (Array.isArray(value) ? value : []));
    const type = typeOf(known?.kind === "list" ? known.element.type : undefined, items, [...path, "element"]);
    return { kind, element: newField("element", type) };
  }
  if (known?.kind !== "map") return known ?? ({ kind } as Type);
  const items = values.flatMap((value): unknown[] =>
    isMap(value) ? [...value.values()] : isObject(value) ? Object.values(value) : [],
  );
  return { ...known, value: newField("value", typeOf(known.value.type, items, [...path, "value"])) };
}

const KINDS: Readonly<Record<string, Type["kind"]>> = {
  BigInt: "long",
  Number: "double",
  String: "string",
  Boolean: "boolean",
  Date: "timestamptz",
  Uint8Array: "binary",
  Array: "list",
  Object: "struct",
};

function kindOf(values: readonly unknown[], path: readonly string[]): Type["kind"] {
  const classes = [...new Set(values.filter((value) => value !== null && value !== undefined).map(classOf))];
  if (classes.length === 0) cannotTell(path, "it has no value but null");
  const kind = classes.length === 1 ? KINDS[classes[0]!] : undefined;
  return kind ?? cannotTell(path, `it has values of type ${classes.join(" and ")}`);
}

function cannotTell(path: readonly string[], reason: string): never {
  throw new InputError(
    `Cannot tell the type of the new column ${quoted(path.join("."))}: ${reason}. Add it with alter first.`,
    { column: path.join(".") },
  );
}

function classOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

function isObject(value: unknown): value is Record<string, unknown> {
  return classOf(value) === "Object";
}
