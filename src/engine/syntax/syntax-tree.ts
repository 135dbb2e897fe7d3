import { InputError, quoted, VarveError } from "../../util/errors.js";
import { LONE_SURROGATE } from "../../model/types/values.js";
import { EMPTY_LIST, type Sql } from "../../util/sql-fragment.js";
import type { Type } from "../../model/types/types.js";
import type { ColumnReference } from "./column-references.js";
import { valueSql } from "./constants.js";
import type { Session } from "../duckdb/engine.js";
import { lex, unquote } from "../../util/sql-lexer.js";
import { addListShortcut } from "./list-shortcuts.js";
import { writeList, type LongList } from "./long-lists.js";
import { keepingZones, onlyExpression, parseText, withPlaceholders, type Detail, type Parsed } from "./parse.js";
import { selectListOf, StoredSubquery } from "./stored-subquery.js";
import { spanOf, type SyntaxNode } from "./syntax-node.js";
import { TextEdits, type Replacement, type Span } from "./text-edits.js";

/** What comes before an expression in the text that is parsed, and so counts in its offsets. */
export const PREFIX = "SELECT ";

/** One parsed expression or query, whose nodes can be replaced in its text. Everything else stays as it was typed. */
export class SyntaxTree {
  readonly root: SyntaxNode;
  readonly #typed: string;
  readonly #bytes: Buffer;
  readonly #whole: Span;
  readonly #values: readonly unknown[];
  readonly #lists: Parsed["lists"];
  readonly #edits = new TextEdits();
  readonly #shortcuts = new TextEdits();

  private constructor(
    root: SyntaxNode,
    text: string,
    start: number,
    values: readonly unknown[],
    { plain, lists }: Parsed,
  ) {
    this.root = root;
    this.#typed = text;
    this.#bytes = plain;
    this.#whole = { start, end: this.#bytes.length };
    this.#values = values;
    this.#lists = lists;
    if (lists.size > 0) this.#shortenLists();
  }

  /** Refuses anything but one expression over one row: it can reach no file and no other table. */
  static async parse(session: Session, fragment: Sql, detail: Detail): Promise<SyntaxTree> {
    const text = PREFIX + keepingZones(withPlaceholders(fragment));
    if (text.includes("\0") || LONE_SURROGATE.test(text)) throw new InputError("it holds a character that SQL cannot.");
    const parsed = await parseText(session, text, fragment.values, detail);
    if (parsed.error_message !== undefined) throw new InputError(`${parsed.error_message.split("\n")[0]}.`);
    const tree = new SyntaxTree(onlyExpression(parsed), text, PREFIX.length, fragment.values, parsed);
    tree.#bindValues();
    return tree;
  }

  /** `place` is told of a syntax error, with its offset in bytes. */
  static async parseQuery(
    session: Session,
    text: string,
    detail: Detail,
    place: (error: Error, offset: number) => Error = (error) => error,
  ): Promise<SyntaxTree> {
    const parsed = await parseText(session, text, [], detail);
    const { statements, error_message: problem, position = "0" } = parsed;
    if (problem?.startsWith("Only SELECT statements"))
      throw place(
        new InputError("This is not a plain query. Put WITH after INSERT INTO t, and give PIVOT an IN list."),
        0,
      );
    if (problem !== undefined)
      throw place(new InputError(`${problem.split("\n")[0]!.replace(/^s/, "S")}.`), Number(position));
    return new SyntaxTree(statements![0]!.node as unknown as SyntaxNode, text, 0, [], parsed);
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

  /** The stored rows that a subquery stands for, if it does. */
  storedSubquery(node: SyntaxNode): StoredSubquery | undefined {
    const [first] = selectListOf(node);
    const value = first?.class === "PARAMETER" ? this.valueOf(first) : undefined;
    return value instanceof StoredSubquery ? value : undefined;
  }

  /** Replaces all that follows SELECT in a subquery that has nothing but its list. */
  replaceSelectList(node: SyntaxNode, sql: string): void {
    const items = selectListOf(node);
    this.replace({ start: spanOf(items[0]!).start, end: spanOf(items.at(-1)!).end }, sql);
  }

  /** The items of an IN or a `[...]`, if they are too many to be in the tree. */
  longList({ type, children, function_name: name, arguments: items }: SyntaxNode): LongList | undefined {
    const isMembership = type === "COMPARE_IN" || type === "COMPARE_NOT_IN";
    const item = isMembership ? children!.at(-1) : name === "list_value" ? items?.[0]?.expression : undefined;
    return item && this.#lists.get(spanOf(item).start);
  }

  /**
   * The type to read a result in. Varve never evaluates an expression of the NULL type, but `error()` has that type and
   * must fail the statement. So an expression that calls it is read as a string.
   */
  typeToEvaluate(described: Type): Type {
    const raises = (): boolean => [...this.nodes()].some((node) => node.function_name?.toLowerCase() === "error");
    return described.kind === "void" && raises() ? { kind: "string" } : described;
  }

  /** As it was typed. Empty for a node that the parser made up. */
  source(node: SyntaxNode): string {
    const { start, end } = spanOf(node);
    return start > this.#bytes.length ? "" : this.#bytes.toString("utf8", start, end);
  }

  replace(place: SyntaxNode | Span, sql: Replacement): void {
    this.#edits.set("class" in place ? spanOf(place) : place, sql);
  }

  /** Replaces the first `count` parts of a dotted name. */
  rename({ node, names }: ColumnReference, count: number, sql: string): void {
    const source = this.source(node);
    const parts = [...lex(source)].filter(({ kind }) => kind === "word" || kind === "name").slice(0, count);
    const spelled = parts.map(({ kind, text }) => (kind === "name" ? unquote(text) : text));
    if (parts.length < count || spelled.some((name, index) => name !== names[index]))
      throw new InputError(`Put ${quoted(names.join("."))} in double quotes.`);
    const offset = (index: number): number => spanOf(node).start + Buffer.byteLength(source.slice(0, index));
    this.replace({ start: offset(parts[0]!.start), end: offset(parts.at(-1)!.start + parts.at(-1)!.text.length) }, sql);
  }

  /** As `replace`, for SQL that means the same and costs DuckDB less, but which it may not accept in that place. */
  addShortcut(span: Span, sql: Replacement): void {
    this.#shortcuts.set(span, sql);
  }

  /** The text of a node with its replacements. */
  textOf(node: SyntaxNode): string {
    return TextEdits.apply(this.#bytes, spanOf(node), this.#edits);
  }

  /** The text with its values and replacements, without the parentheses that it needs inside other SQL. */
  toString(): string {
    return TextEdits.apply(this.#bytes, this.#whole, this.#edits).trim();
  }

  /** As `toString`, with the comments, for people to read. */
  toDisplay(): string {
    return TextEdits.apply(Buffer.from(this.#typed), this.#whole, this.#edits).trim();
  }

  /**
   * Calls `bind` with the text that has the shortcuts. If DuckDB refuses that text, it calls `bind` again with the
   * plain text.
   */
  async bind<T>(bind: (text: string) => Promise<T>): Promise<T> {
    if (this.#shortcuts.size === 0) return bind(this.toString());
    return bind(TextEdits.apply(this.#bytes, this.#whole, this.#shortcuts, this.#edits).trim()).catch(
      (error: unknown) => {
        if (!(error instanceof VarveError)) throw error;
        return bind(this.toString());
      },
    );
  }

  #shortenLists(): void {
    for (const list of this.#values.length > 0 ? this.#lists.values() : [])
      this.replace(list, () => writeList(list, ({ sql }) => sql));
    for (const node of this.nodes()) {
      const list = this.longList(node);
      if (list) addListShortcut(this, node, list);
    }
  }

  #bindValues(): void {
    const bound = new Set<number | undefined>();
    for (const { columns } of this.#lists.values()) for (const { parameter } of columns.flat()) bound.add(parameter);
    bound.delete(undefined);
    for (const node of this.nodes()) {
      const stored = this.storedSubquery(node);
      if (stored) this.replaceSelectList(node, stored.text.replace(/^select /i, ""));
      else if (node.class === "SUBQUERY" && !this.#isEmptyList(node))
        throw new InputError("a subquery is not allowed here.");
      if (node.class === "STAR" || node.class === "POSITIONAL_REFERENCE") throw new InputError("name each column.");
      if (node.class !== "PARAMETER") continue;
      if (this.source(node) !== `$${node.identifier}` || !(Number(node.identifier) <= this.#values.length)) {
        throw new InputError(`${quoted(this.source(node))} has no value. Put values in with sql\`... \${value}\`.`);
      }
      bound.add(Number(node.identifier));
      const value = this.valueOf(node);
      if (!(value instanceof StoredSubquery)) this.replace(node, valueSql(value));
    }
    if (bound.size < this.#values.length) {
      throw new InputError("a ${value} stands inside quotes or a comment. Write it bare: Varve quotes it.");
    }
  }

  #isEmptyList({ subquery }: SyntaxNode): boolean {
    const inner = subquery?.node?.select_list?.[0];
    if (inner?.query_location === undefined || subquery?.node?.type !== "SELECT_NODE") return false;
    const start = inner.query_location - PREFIX.length;
    return this.#bytes.toString("utf8", start - 1, start + EMPTY_LIST.length + 1) === `(${EMPTY_LIST})`;
  }
}
