import { quoted } from "../../../../util/errors.js";
import { childrenOf, isInteger, type Field } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { defineScript } from "../../../duckdb/script-function.js";
import { cast, textLiteral } from "../../../sql/sql-text.js";
import {
  eachItem,
  memberAt,
  once,
  requiring,
  term,
  throwUnknown,
  unlessNull,
  refuseTypes,
  type Term,
} from "../core/term.js";
import { formatTime } from "../core/time-patterns.js";
import { joined, toText } from "../core/to-text.js";
import { INT, listOf, STRING } from "../core/types.js";
import { clockTime } from "./dates.js";
import { entry, strict, type Entries } from "./entry.js";
import { isJsonNull, readJson, writeJson, type JsonNode } from "./json-tree.js";

const STEP = /\.([^.[*']+)(?=[.[]|$)|\['([^'?*]+)'\]|\[(\d{1,9})\]|\[\*\]/gy;

/** Names and indexes, with null for `[*]`. */
function stepsOf(path: string): (string | number | null)[] | undefined {
  const found = [...path.slice(1).matchAll(STEP)];
  const steps = found.map(([, name, quotedName, index]) => name ?? quotedName ?? (index ? Number(index) : null));
  const wild = steps.indexOf(null);
  const isKnown =
    wild < 0 || (typeof steps[wild - 1] !== "number" && steps.slice(wild + 1).every((it) => typeof it === "string"));
  return isKnown && !/\s[.[]|[$.\]']\s/.test(path) && `$${found.map(([it]) => it).join("")}` === path
    ? steps
    : undefined;
}

function follow(node: JsonNode, [step, ...rest]: (string | number | null)[]): JsonNode[] {
  if (step === undefined) return [node];
  if (typeof step !== "string") {
    const items = node.kind !== "array" ? [] : step === null ? node.items : node.items.slice(step, step + 1);
    return items.flatMap((item) => follow(item, rest));
  }
  const members =
    node.kind === "object" ? node.members.filter(([key, value]) => key === step && !isJsonNull(value)) : [];
  return members.map(([, value]) => follow(value, rest)).find((found) => found.length > 0) ?? [];
}

const getJsonObject = defineScript((text, path) => {
  if (!path!.startsWith("$")) return null;
  const steps = stepsOf(path!) ?? throwUnknown(path!, "as a path in get_json_object");
  const { root } = readJson(text!, "get_json_object");
  const found = root ? follow(root, steps) : [];
  const [first] = found;
  if (!first) return null;
  if (found.length > 1) return writeJson({ kind: "array", items: found });
  return first.kind === "string" && !steps.includes(null) ? first.text : writeJson(first);
});

const inspect = defineScript((text, name) => {
  const { root } = readJson(text!, name!);
  if (name === "json_array_length") return root?.kind === "array" ? String(root.items.length) : null;
  return root?.kind === "object" ? JSON.stringify(root.members.map(([key]) => key)) : null;
});

const quotedJson = (text: string): string => `'"' || ${text} || '"'`;

/** SQL for a value's JSON, or null for a null. */
function toJson({ sql, type }: Term): string {
  const orNull = (item: string, field: Field): string => `coalesce(${toJson({ sql: item, type: field.type })}, 'null')`;
  switch (type.kind) {
    case "list":
      return `'[' || ${joined(
        eachItem(sql, (item) => orNull(item, type.element)),
        "','",
      )} || ']'`;
    case "map": {
      const { key, value } = type;
      if (key.type.kind !== "string" && !isInteger(key.type)) refuseTypes("to_json", type);
      const member = (it: string): string =>
        `${toJson(term(memberAt(it, 0), STRING))} || ':' || ${orNull(memberAt(it, 1), value)}`;
      return `'{' || ${joined(eachItem(`map_entries(${sql})`, member), "','")} || '}'`;
    }
    case "struct":
      return once([sql], (x) => {
        const members = type.fields.map(
          ({ name, type }, index) =>
            `${textLiteral(`${writeJson({ kind: "string", text: name })}:`)} || ${toJson({ sql: memberAt(x, index), type })}`,
        );
        return unlessNull([x], `'{' || concat_ws(',', ${members.join(", ")}) || '}'`);
      });
    case "string":
      return cast(`to_json(${sql})`, STRING);
    case "binary":
      return quotedJson(`base64(${sql})`);
    case "float":
    case "double":
      return once(
        [toText({ sql, type })],
        (text) => `if(regexp_matches(${text}, '[NI]'), ${quotedJson(text)}, ${text})`,
      );
    case "decimal":
      // Java writes a decimal below 0.000001 with an exponent.
      return once([toText({ sql, type })], (text) =>
        requiring(`NOT regexp_matches(${text}, '^-?0\\.0{6}\\d')`, text, text, "in to_json"),
      );
    case "timestamp":
    case "timestamptz":
      return quotedJson(
        formatTime(
          clockTime({ sql, type }, "to_json"),
          `yyyy-MM-dd'T'HH:mm:ss.SSS${type.kind === "timestamp" ? "" : "X"}`,
          "to_json",
        ),
      );
    default:
      return type.kind === "date" || type.kind === "uuid" ? quotedJson(toText({ sql, type })) : toText({ sql, type });
  }
}

export const JSON_FUNCTIONS: Entries = {
  get_json_object: entry(2, 2, (terms, name) => {
    const [, { constant }] = terms;
    if (constant?.startsWith("$") && !stepsOf(constant)) unsupported(`the path ${quoted(constant)} in ${name}`);
    return strict([STRING, STRING], STRING, getJsonObject).translate(terms, name);
  }),
  json_array_length: strict([STRING], INT, (text) => inspect(text, "'json_array_length'")),
  json_object_keys: strict([STRING], listOf(STRING), (text) => `CAST(${inspect(text, "'json_object_keys'")} AS JSON)`),
  to_json: entry(1, 1, ([value], name) =>
    childrenOf(value.type).length > 0 ? term(toJson(value), STRING) : refuseTypes(name, value.type),
  ),
};
