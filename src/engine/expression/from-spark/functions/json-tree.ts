// JSON as Spark's parser reads it. `JSON.parse` would lose a number's digits and a repeated key, and refuse single quotes.
import { throwUnknown } from "../core/term.js";
import { javaText } from "../core/to-text.js";

export type JsonNode =
  | { readonly kind: "string" | "number" | "word"; readonly text: string }
  | { readonly kind: "array"; readonly items: JsonNode[] }
  | { readonly kind: "object"; readonly members: [string, JsonNode][] };

export interface JsonDocument {
  /** Absent if the text is malformed. Whatever follows the first value is ignored. */
  readonly root?: JsonNode;
  /** How many strings, numbers and words were read as values. */
  readonly values: number;
}

const SCALAR = /(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)(?![\d.eE])|(true|false|null)(?![\p{L}\d_])/uy;
const ESCAPES = new Map(
  Object.entries({ b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", "/": "/", "\\": "\\", '"': '"', "'": "'" }),
);
const MAX_DEPTH = 500;

class Malformed extends Error {}
const MALFORMED = new Malformed();

/** `owner` names the function in an error. Only `from_json` refuses a line break inside a string. */
export function readJson(text: string, owner: string): JsonDocument {
  let [at, values] = [0, 0];
  const unknown = (): never => throwUnknown(text, `in ${owner}`);
  const accept = (character: string): boolean => {
    while (at < text.length && " \t\r\n".includes(text[at]!)) at++;
    return text[at] === character && ++at > 0;
  };

  function string(): string | undefined {
    const quote = ['"', "'"].find(accept);
    if (!quote) return undefined;
    let result = "";
    for (let next = text[at++]; next !== quote; next = text[at++]) {
      if (next === undefined || (next < " " && owner === "from_json")) throw MALFORMED;
      const code = next === "\\" ? /^u[\da-fA-F]{4}/.exec(text.slice(at, at + 5))?.[0] : undefined;
      const character = code
        ? String.fromCharCode(parseInt(code.slice(1), 16))
        : next === "\\"
          ? ESCAPES.get(text[at] ?? "")
          : next;
      if (character === undefined) throw MALFORMED;
      if (next === "\\") at += code?.length ?? 1;
      result += character;
    }
    return /\p{Cs}/u.test(result) ? unknown() : result;
  }

  function list<T>(close: string, item: () => T): T[] {
    if (accept(close)) return [];
    const items = [item()];
    while (accept(",")) items.push(item());
    if (!accept(close)) throw MALFORMED;
    return items;
  }

  function member(depth: number): [string, JsonNode] {
    const key = string();
    if (key === undefined || !accept(":")) throw MALFORMED;
    return [key, value(depth)];
  }

  function value(depth: number): JsonNode {
    if (depth > MAX_DEPTH) unknown();
    if (accept("[")) return { kind: "array", items: list("]", () => value(depth + 1)) };
    if (accept("{")) return { kind: "object", members: list("}", () => member(depth + 1)) };
    const quoted = string();
    SCALAR.lastIndex = at;
    const [found = "", number] = quoted === undefined ? (SCALAR.exec(text) ?? []) : [];
    if (quoted === undefined && !found)
      throw /^(NaN|[+-]?(Inf|INF))/.test(text.slice(at, at + 4)) ? unknown() : MALFORMED;
    if (found.length > 500 || (number && depth === 0 && /\S/.test(text[at + found.length] ?? ""))) unknown();
    at += found.length;
    values++;
    return quoted === undefined ? { kind: number ? "number" : "word", text: found } : { kind: "string", text: quoted };
  }

  try {
    const root = value(0);
    return { root, values };
  } catch (error) {
    if (error !== MALFORMED) throw error;
    return { values };
  }
}

export const isJsonNull = (node: JsonNode): boolean => node.kind === "word" && node.text === "null";

/** As Jackson writes it, with each number that is not whole read as a double. */
export function writeJson(node: JsonNode): string {
  switch (node.kind) {
    case "array":
      return `[${node.items.map(writeJson).join(",")}]`;
    case "object":
      return `{${node.members.map(([text, it]) => `${writeJson({ kind: "string", text })}:${writeJson(it)}`).join(",")}}`;
    case "string":
      return JSON.stringify(node.text).replace(/\\(?:u(....)|.)/g, (escape, code?: string) =>
        code ? `\\u${code.toUpperCase()}` : escape,
      );
    case "number":
      if (/^-?\d+$/.test(node.text)) return String(BigInt(node.text));
      return Number.isFinite(Number(node.text))
        ? javaText(Number(node.text))
        : throwUnknown(node.text, "as a JSON number");
    case "word":
      return node.text;
  }
}
