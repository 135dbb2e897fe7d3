import { toHex } from "../model/bytes.js";
import { InputError, quoted } from "../model/errors.js";
import { LONE_SURROGATE } from "../model/from-javascript.js";
import { EMPTY_LIST, type Sql } from "../model/sql-fragment.js";
import type { Session } from "./engine.js";
import { literal, textLiteral } from "./sql-text.js";

/** The parts of DuckDB's parse tree that Varve looks at. */
export interface SyntaxNode {
  readonly class: string;
  readonly type: string;
  readonly alias?: string;
  readonly query_location?: number;
  readonly query_location_length?: number;
  readonly children?: readonly SyntaxNode[];
  readonly child?: SyntaxNode;
  readonly left?: SyntaxNode;
  readonly right?: SyntaxNode;
  readonly input?: SyntaxNode;
  readonly lower?: SyntaxNode;
  readonly upper?: SyntaxNode;
  readonly column_names?: readonly string[];
  readonly identifier?: string;
  readonly literal?: { readonly kind: string; readonly text?: string };
  readonly type_expr?: { readonly type_name?: string; readonly children?: readonly unknown[] };
  readonly function_name?: string;
  readonly arguments?: readonly { readonly expression: SyntaxNode }[];
}

const PREFIX = "SELECT ";

/** One parsed expression or query, whose nodes can be replaced in its text. Everything else stays as it was typed. */
export class SyntaxTree {
  readonly root: SyntaxNode;
  readonly #bytes: Buffer;
  readonly #start: number;
  readonly #values: readonly unknown[];
  readonly #edits = new Map<SyntaxNode, string>();

  private constructor(root: SyntaxNode, text: string, start: number, values: readonly unknown[]) {
    this.#start = start;
    this.root = root;
    this.#bytes = Buffer.from(text);
    this.#values = values;
  }

  /** Refuses anything but one expression over one row: it can reach no file and no other table. */
  static async parse(session: Session, fragment: Sql): Promise<SyntaxTree> {
    const text = PREFIX + withPlaceholders(fragment);
    if (text.includes("\0") || LONE_SURROGATE.test(text)) throw new InputError("it holds a character that SQL cannot.");
    const parsed = await parseText(session, text);
    if (parsed.error_message !== undefined) throw new InputError(`${parsed.error_message.split("\n")[0]}.`);
    const tree = new SyntaxTree(onlyExpression(parsed), text, PREFIX.length, fragment.values);
    tree.#bindValues();
    return tree;
  }

  /** `place` is told of a syntax error, with its offset in bytes. */
  static async parseQuery(
    session: Session,
    text: string,
    place: (error: Error, offset: number) => Error,
  ): Promise<SyntaxTree> {
    const { statements, error_message: problem, position = "0" } = await parseText(session, text);
    if (problem?.startsWith("Only SELECT statements"))
      throw place(
        new InputError("This is not a plain query. Put WITH after INSERT INTO t, and give PIVOT an IN list."),
        0,
      );
    if (problem !== undefined)
      throw place(new InputError(`${problem.split("\n")[0]!.replace(/^s/, "S")}.`), Number(position));
    return new SyntaxTree(statements![0]!.node as unknown as SyntaxNode, text, 0, []);
  }

  *nodes(from: unknown = this.root): Generator<SyntaxNode> {
    const pending = [from];
    while (pending.length > 0) {
      const item = pending.pop();
      if (typeof item !== "object" || item === null) continue;
      if ("class" in item) yield item as SyntaxNode;
      for (const inner of Object.values(item)) pending.push(inner);
    }
  }

  /** The caller's value behind a placeholder. */
  valueOf(node: SyntaxNode): unknown {
    return this.#values[Number(node.identifier) - 1];
  }

  /** Empty for a node that the parser made up. */
  source({ query_location: start = Infinity, query_location_length: length = 0 }: SyntaxNode): string {
    return start > this.#bytes.length ? "" : this.#bytes.toString("utf8", start, start + length);
  }

  replace(node: SyntaxNode, sql: string): void {
    this.#edits.set(node, sql);
  }

  /** The text with its values and replacements, without the parentheses that it needs inside other SQL. */
  toString(): string {
    let [text, done] = ["", this.#start];
    for (const [node, sql] of [...this.#edits].sort(([a], [b]) => a.query_location! - b.query_location!)) {
      // The parser copies the subject of `CASE x WHEN` into each branch.
      if (node.query_location! < done) continue;
      text += this.#bytes.toString("utf8", done, node.query_location) + sql;
      done = node.query_location! + node.query_location_length!;
    }
    return (text + this.#bytes.toString("utf8", done)).trim();
  }

  #bindValues(): void {
    const bound = new Set<string>();
    for (const node of this.nodes()) {
      if (node.class === "SUBQUERY" && !this.#isEmptyList(node))
        throw new InputError("a subquery is not allowed here.");
      if (node.class === "STAR" || node.class === "POSITIONAL_REFERENCE") throw new InputError("name each column.");
      if (node.class !== "PARAMETER") continue;
      if (this.source(node) !== `$${node.identifier}` || !(Number(node.identifier) <= this.#values.length)) {
        throw new InputError(`${quoted(this.source(node))} has no value. Put values in with sql\`... \${value}\`.`);
      }
      bound.add(node.identifier!);
      this.replace(node, valueSql(this.valueOf(node)));
    }
    if (bound.size < this.#values.length) {
      throw new InputError("a ${value} stands inside quotes or a comment. Write it bare: Varve quotes it.");
    }
  }

  #isEmptyList(node: SyntaxNode): boolean {
    const { subquery } = node as { subquery?: { node?: Statement } };
    const inner = subquery?.node?.select_list?.[0];
    if (inner?.query_location === undefined || subquery?.node?.type !== "SELECT_NODE") return false;
    const start = inner.query_location - PREFIX.length;
    return this.#bytes.toString("utf8", start - 1, start + EMPTY_LIST.length + 1) === `(${EMPTY_LIST})`;
  }
}

/** A space keeps a value from running into a word or a quote beside it. */
function withPlaceholders({ parts }: Sql): string {
  const gap = (neighbour = ""): string => (/[\s,()[\]]/.test(neighbour) ? "" : " ");
  const pieces = parts.slice(1).map((part, index) => `${gap(parts[index]!.at(-1))}$${index + 1}${gap(part[0])}${part}`);
  return parts[0]! + pieces.join("");
}

interface Statement {
  readonly type: string;
  readonly select_list?: readonly SyntaxNode[];
  readonly from_table?: { readonly type: string };
}

interface Parsed {
  readonly error_message?: string;
  readonly position?: string;
  readonly statements?: readonly { readonly node: Statement }[];
}

async function parseText(session: Session, text: string): Promise<Parsed> {
  const [row] = await session.json(
    "SELECT json_serialize_sql(CAST($1 AS VARCHAR), skip_null := true, skip_empty := true) AS tree",
    text,
  );
  return JSON.parse(row!.tree as string) as Parsed;
}

const BARE_SELECT = new Set(["type", "cte_map", "select_list", "from_table", "aggregate_handling"]);

function onlyExpression({ statements = [] }: Parsed): SyntaxNode {
  const node = statements[0]?.node;
  const [expression, ...others] = node?.select_list ?? [];
  const bare = node?.from_table?.type === "EMPTY" && Object.keys(node).every((key) => BARE_SELECT.has(key));
  if (statements.length !== 1 || !bare || !expression || others.length > 0)
    throw new InputError("it is not one expression.");
  if (expression.alias) throw new InputError(`syntax error at or near ${quoted(expression.alias)}.`);
  return expression;
}

/** A JavaScript value as SQL, typed as if a person had written it there. */
export function valueSql(value: unknown): string {
  if (value === null) return "NULL";
  if (typeof value === "boolean") return String(value);
  if (typeof value === "string" && !LONE_SURROGATE.test(value)) return textLiteral(value);
  if (typeof value === "bigint" || (typeof value === "number" && Number.isFinite(value))) {
    return value < 0 ? `(${value})` : String(value);
  }
  if (typeof value === "number") return literal({ kind: "double" }, value);
  if (value instanceof Uint8Array) return `from_hex('${toHex(value)}')`;
  if (value instanceof Date && !Number.isNaN(value.getTime())) {
    return literal({ kind: "timestamptz" }, BigInt(value.getTime()) * 1000n);
  }
  throw new InputError(
    `a \${value} is ${value === undefined ? "undefined" : "of a kind that SQL has no constant for"}. ` +
      "Give a string, number, bigint, boolean, Date, Uint8Array, array or null.",
  );
}
