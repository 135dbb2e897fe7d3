import { toJson } from "./row-text.js";
import type { Schema, Type } from "../types/types.js";
import { formatValue } from "./value-text.js";
import type { Datum, Value } from "../types/values.js";

// Text for exports, in the same formats as `row-text.ts`. It is made from the exact values, because JavaScript objects
// lose information: a `Map` turns the key -0 into 0, and a wide number in a variant becomes a string.

export type Formatter = (datum: Datum) => string;

/** The JSON object of a row or a struct. */
export function objectFormatter(fields: Schema): Formatter {
  const keys = fields.map(({ name }) => `${JSON.stringify(name)}:`);
  const members = fields.map(({ type }) => jsonFormatter(type));
  return (datum) => `{${(datum as Datum[]).map((member, index) => keys[index]! + members[index]!(member)).join(",")}}`;
}

/** The text of a cell or of a map's key, which is not null. A nested value is its JSON. */
export function textFormatter(type: Type): Formatter {
  switch (type.kind) {
    case "struct":
    case "list":
    case "map":
    case "void":
      return jsonFormatter(type);
    case "variant":
      return (datum) => unquoted(strictJson(datum as string));
    default:
      return (datum) => formatValue(type, datum as Value);
  }
}

function jsonFormatter(type: Type): Formatter {
  const spell = nonNullFormatter(type);
  return (datum) => (datum === null ? "null" : spell(datum));
}

function nonNullFormatter(type: Type): Formatter {
  switch (type.kind) {
    case "struct":
      return objectFormatter(type.fields);
    case "list": {
      const element = jsonFormatter(type.element.type);
      return (datum) => `[${(datum as Datum[]).map(element).join(",")}]`;
    }
    case "map": {
      const [key, value] = [textFormatter(type.key.type), jsonFormatter(type.value.type)];
      const entry = (pair: [Datum, Datum]): string => `${JSON.stringify(key(pair[0]))}:${value(pair[1])}`;
      return (datum) => `{${(datum as [Datum, Datum][]).map(entry).join(",")}}`;
    }
    case "variant":
      return (datum) => strictJson(datum as string);
    case "void":
    case "boolean":
    case "byte":
    case "short":
    case "int":
    case "long":
    case "float":
    case "double":
    case "string":
      return toJson;
    default:
      return (datum) => `"${formatValue(type, datum as Value)}"`;
  }
}

/** DuckDB writes NaN and the infinities in a variant as bare words, which JSON does not have. */
export function strictJson(json: string): string {
  if (!/NaN|Infinity/.test(json)) return json;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?Infinity|-?NaN/g, (token) =>
    token[0] === '"' ? token : `"${token}"`,
  );
}

/** A variant that holds a string is written without quotes, unless the unquoted text would itself be valid JSON. */
function unquoted(json: string): string {
  if (json[0] !== '"') return json;
  const text = JSON.parse(json) as string;
  try {
    JSON.parse(text);
    return json;
  } catch {
    return text;
  }
}
