import { Parser } from "saxen";

/** The parser goes over an unfinished tag or text again with each chunk. No cell needs a tenth of this. */
const MAX_TOKEN_LENGTH = 2 ** 22;
const MAX_DEPTH = 100;

/** Names come without their namespace prefixes. */
export interface XmlHandler {
  open?(name: string, attribute: (name: string) => string | undefined, parent: string | undefined): void;
  text?(text: string, element: string | undefined, parent: string | undefined): void;
  close?(name: string): void;
}

/** Parses XML chunk by chunk, within limits. It expands no entity that a document defines. */
export class XmlReader {
  readonly #parser = new Parser();
  readonly #fault: (problem: string) => Error;
  #sinceTag = 0;

  constructor(handler: XmlHandler, fault: (problem: string) => Error) {
    this.#fault = fault;
    const open: string[] = [];
    const text = (content: string): void => handler.text?.(content, open.at(-1), open.at(-2));
    const fail = ({ message }: Error): never => {
      throw fault(`is not valid XML (${message})`);
    };
    this.#parser
      .on("error", fail)
      .on("warn", fail)
      .on("openTag", (tag, attributes) => {
        const [name, parent] = [localName(tag), open.at(-1)];
        if (open.push(name) > MAX_DEPTH) throw fault(`is nested more than ${MAX_DEPTH} deep`);
        this.#sinceTag = 0;
        handler.open?.(name, (key) => attributeOf(attributes(), key), parent);
      })
      .on("closeTag", () => {
        const name = open.pop()!;
        handler.close?.(name);
      })
      .on("text", (raw) => text(decode(raw)))
      .on("cdata", text);
  }

  write(xml: string): void {
    this.#parser.write(xml);
    this.#sinceTag += xml.length;
    if (this.#sinceTag > MAX_TOKEN_LENGTH) throw this.#fault("has a tag or a text of more than 4 MiB");
  }

  end(): void {
    this.#parser.end();
  }
}

const localName = (name: string): string => name.slice(name.indexOf(":") + 1);

/** A key such as `:id` matches under any prefix. */
function attributeOf(attributes: Record<string, string>, key: string): string | undefined {
  const raw = attributes[key[0] === ":" ? (Object.keys(attributes).find((it) => it.endsWith(key)) ?? key) : key];
  return raw === undefined ? undefined : decode(raw);
}

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

/** The parser's own decoder cuts a character beyond U+FFFF to 16 bits, and leaves line ends as they are. */
function decode(raw: string): string {
  if (!/[&\r]/.test(raw)) return raw;
  return raw.replace(/\r\n?|&(?:(amp|lt|gt|quot|apos)|#(\d+|x[\da-fA-F]+));/g, (_, name?: string, code?: string) =>
    name ? ENTITIES[name]! : code ? String.fromCodePoint(Number(`0${code}`)) : "\n",
  );
}

/** Undoes the `_x000D_` escapes of a workbook's text. */
export function unescapeText(text: string): string {
  if (!text.includes("_x")) return text;
  return text.replace(/_x([\da-fA-F]{4})_/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
}
