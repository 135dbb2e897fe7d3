// A script reads the document against the type, and gives DuckDB arrays of text: a struct as its members in order, and a
// map as its pairs. Spark keeps parts of a document that is malformed or mistyped deep inside, so such a one fails.
import {
  childrenOf,
  isFloating,
  isInteger,
  isNumeric,
  isPrimitive,
  type Field,
  type PrimitiveType,
  type Type,
} from "../../../../model/types/types.js";
import { formatValue, parseValue } from "../../../../model/values/value-text.js";
import { defineScript } from "../../../duckdb/script-function.js";
import { cast, packStruct, sqlNames, textLiteral } from "../../../sql/sql-text.js";
import { convert } from "../core/casts.js";
import { roundedDecimal } from "../core/from-text.js";
import { readTime } from "../core/read-time.js";
import { eachItem, once, term, throwUnknown, unlessNull, refuseTypes, type Term } from "../core/term.js";
import { isTemporal, STRING } from "../core/types.js";
import { isJsonNull, readJson, writeJson, type JsonNode } from "./json-tree.js";

type Cell = string | null | Cell[];

/** Undefined where the node is not of the type. */
function cellOf(node: JsonNode, type: Type, unknown: () => never, isRoot = false): Cell | undefined {
  const inner = (item: JsonNode, field: Field): Cell => {
    const cell = cellOf(item, field.type, unknown);
    return cell === undefined ? unknown() : cell;
  };
  if (isJsonNull(node)) return null;
  if (type.kind === "string") return node.kind === "string" ? node.text : isVerbatim(node) ? node.text : unknown();
  if (node.kind === "array")
    return type.kind === "list" ? node.items.map((item) => inner(item, type.element)) : unknown();
  if (node.kind !== "object") return isPrimitive(type) ? scalarOf(node, type, unknown) : undefined;
  if (new Set(node.members.map(([key]) => key)).size < node.members.length) unknown();
  if (type.kind === "map") return node.members.map(([key, value]) => [key, inner(value, type.value)]);
  if (type.kind !== "struct") return unknown();
  const members = new Map(node.members);
  return type.fields.map((field) => {
    const member = members.get(field.name);
    // Only in the document's own struct does a mistyped member leave the others as they are.
    return !member ? null : isRoot ? (cellOf(member, field.type, unknown) ?? null) : inner(member, field);
  });
}

const isVerbatim = (node: JsonNode): node is Extract<JsonNode, { text: string }> =>
  "text" in node && writeJson(node) === node.text;

function scalarOf(
  { kind, text }: Extract<JsonNode, { text: string }>,
  type: PrimitiveType,
  unknown: () => never,
): string | undefined {
  if (type.kind === "boolean") return kind === "word" ? text : undefined;
  if (kind === "word") return undefined;
  if (isInteger(type)) {
    if (kind !== "number" || !/^-?\d+$/.test(text)) return undefined;
    return parseValue(type, text) !== undefined ? text : type.kind === "byte" ? unknown() : undefined;
  }
  if (isFloating(type))
    return kind === "number" ? text.replace(/^-0$/, "0") : /^[+-]?(NaN|Inf|INF)/.test(text) ? unknown() : undefined;
  if (type.kind === "decimal")
    return roundedDecimal(/^[-\d.eE]+$/.test(text) ? text : unknown(), type.precision, type.scale) ?? unknown();
  const isUsual =
    kind === "string" &&
    /^\d{4}-\d\d-\d\d/.test(text) &&
    (type.kind === "timestamptz" || /^.{10}([T ][\d:.]+)?$/.test(text));
  return formatValue(type, (isUsual ? readTime(text, type.kind) : null) ?? unknown());
}

/** The type that was parsed last. Consecutive rows nearly always have the same one. */
let latest: { described: string; type: Type } | undefined;

const readCells = defineScript((text, described) => {
  const unknown = (): never => throwUnknown(text!, "in from_json");
  if (latest?.described !== described) latest = { described: described!, type: JSON.parse(described!) as Type };
  const { type } = latest;
  if (/^[ \t\r\n]*$/.test(text!)) return null;
  const { root, values } = readJson(text!, "from_json");
  if (!root && values > 0) unknown();
  if (!root || "text" in root) return type.kind === "struct" ? "[]" : null;
  const isOneOfMany = root.kind === "object" && type.kind === "list" && type.element.type.kind === "struct";
  return JSON.stringify(cellOf(isOneOfMany ? { kind: "array", items: [root] } : root, type, unknown, true));
});

/** `json` is SQL for a cell. */
function valueOf(json: string, type: Type): string {
  const at = (cell: string, index: number): string => `nullif(json_extract(${cell}, '$[${index}]'), 'null')`;
  const items = `CAST(${json} AS JSON[])`;
  if (type.kind === "list") return eachItem(items, (item) => valueOf(item, type.element.type));
  if (type.kind === "map" && type.key.type.kind === "string") {
    return `map_from_entries(${eachItem(items, (pair) => `row(${valueOf(at(pair, 0), STRING)}, ${valueOf(at(pair, 1), type.value.type)})`)})`;
  }
  if (type.kind === "struct") {
    return once([json], (x) =>
      unlessNull(
        [x],
        packStruct(
          sqlNames(type.fields),
          type.fields.map((field, index) => valueOf(at(x, index), field.type)),
        ),
      ),
    );
  }
  const isKnown = isNumeric(type) || isTemporal(type) || type.kind === "string" || type.kind === "boolean";
  return isKnown ? cast(`json_extract_string(${json}, '$')`, type) : refuseTypes("from_json", type);
}

export function parseJson(value: Term, type: Type): Term {
  if (childrenOf(type).length === 0) refuseTypes("from_json", type);
  if (value.type.kind !== "string" && value.type.kind !== "void") refuseTypes("from_json", value.type);
  const described = textLiteral(
    JSON.stringify(type, ["kind", "fields", "element", "key", "value", "name", "type", "precision", "scale"]),
  );
  const cells = once([convert(value, STRING).sql], (text) =>
    unlessNull([text], `CAST(${readCells(text, described)} AS JSON)`),
  );
  return term(valueOf(cells, type), type);
}
