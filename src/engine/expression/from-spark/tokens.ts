import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import { LONE_SURROGATE } from "../../../model/values/from-javascript.js";

export interface SparkToken {
  readonly kind: "word" | "name" | "string" | "number" | "symbol";
  /** A name in backticks and a string come decoded. */
  readonly text: string;
}

const MAX_EXPRESSION_LENGTH = 65_536;

const TOKEN = new RegExp(
  [
    String.raw`(?<space>\s+|--[^\r\n\\]*(?![^\r\n]))`,
    String.raw`r(?<raw>'[^']*'|"[^"]*")`,
    String.raw`(?<string>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")`,
    "`(?<name>(?:[^`]|``)*)`",
    String.raw`(?<number>(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?(?:bd|[lsydf])?)(?!\w)`,
    String.raw`(?<word>[\p{L}\w]+)`,
    String.raw`(?<symbol><=>|<>|[<>!=]=|\|\||::|--|.)`,
  ].join("|"),
  "gisu",
);

/** Splits Spark's SQL. */
export function tokenize(text: string): SparkToken[] {
  if (text.length > MAX_EXPRESSION_LENGTH) unsupported(`more than ${MAX_EXPRESSION_LENGTH} characters`);
  return Array.from(text.matchAll(TOKEN)).flatMap((match): SparkToken[] => {
    const { raw, string, name, number, word, symbol } = match.groups!;
    if (symbol === "'" || symbol === '"' || symbol === "`") throw new InputError(`A ${symbol} is never closed.`);
    // Versions of Spark disagree on whether 'it''s' has a quote in it.
    if (string && text[match.index + string.length] === string[0]) unsupported("a doubled quote in a string");
    if (raw) return [{ kind: "string", text: raw.slice(1, -1) }];
    if (string) return [{ kind: "string", text: unescape(string.slice(1, -1)) }];
    if (name !== undefined) return [{ kind: "name", text: name.replaceAll("``", "`") }];
    if (number) return [{ kind: "number", text: number }];
    if (word) return [{ kind: "word", text: word }];
    return symbol ? [{ kind: "symbol", text: symbol }] : [];
  });
}

const ESCAPES = new Map(
  Object.entries({ 0: "\0", b: "\b", n: "\n", r: "\r", t: "\t", Z: "\x1a", "%": "\\%", _: "\\_" }),
);

function unescape(body: string): string {
  const text = body.replace(/\\(u[\da-fA-F]{4}|U[\da-fA-F]{8}|[01][0-7]{2}|.)/gs, (_, code: string) => {
    if (code.length === 1) return ESCAPES.get(code) ?? code;
    const point = code.length === 3 ? parseInt(code, 8) : parseInt(code.slice(1), 16);
    return point > 0x10ffff ? unsupported(`the escape ${quoted(code)}`) : String.fromCodePoint(point);
  });
  return LONE_SURROGATE.test(text) ? unsupported("a string that is not well-formed Unicode") : text;
}

export function unsupported(what: string): never {
  throw new UnsupportedError(`Varve does not evaluate ${what}.`);
}
