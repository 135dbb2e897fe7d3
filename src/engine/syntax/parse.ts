import { InputError, quoted } from "../../util/errors.js";
import { MAX_DEPTH, tooDeep, type Sql } from "../../util/sql-fragment.js";
import { lex } from "../../util/sql-lexer.js";
import type { Session } from "../duckdb/engine.js";
import { parserInput, type ParserInput } from "./parser-input.js";
import type { SyntaxNode } from "./syntax-node.js";

/** Whether a parse tree holds the items of long lists. If not, `SyntaxTree.longList` gives them. */
export type Detail = "every item" | "no long lists";

/** A space keeps a value from running into a word or a quote beside it. */
export function withPlaceholders({ parts }: Sql): string {
  const gap = (neighbour = ""): string => (/[\s,()[\]]/.test(neighbour) ? "" : " ");
  const pieces = parts.slice(1).map((part, index) => `${gap(parts[index]!.at(-1))}$${index + 1}${gap(part[0])}${part}`);
  return parts[0]! + pieces.join("");
}

/** Whether the text of a timestamp has an offset or the name of a zone after its time of day. */
export function endsInZone(text: string): boolean {
  return /:\d\d(?:\.\d*)?\s*[a-z+-]/i.test(text);
}

/** Makes an instant of `TIMESTAMP '2024-01-31 13:45:00+02:00'`, as SQL statements do. DuckDB would drop the offset. */
export function keepingZones(text: string): string {
  if (!/timestamp\s*'/i.test(text)) return text;
  const lexemes = [...lex(text)];
  const pieces = lexemes.map(({ text: piece }, index) => {
    const next = lexemes[index + (lexemes[index + 1]?.kind === "space" ? 2 : 1)];
    return /^timestamp$/i.test(piece) && next?.kind === "string" && endsInZone(next.text) ? "TIMESTAMPTZ" : piece;
  });
  // The lexer stops at a quote that is never closed, and the parser is to report that quote.
  return lexemes.at(-1)!.kind === "unclosed" ? text : pieces.join("");
}

export interface ParsedStatement {
  readonly type: string;
  readonly select_list?: readonly SyntaxNode[];
  readonly from_table?: { readonly type: string };
}

export interface Parsed extends ParserInput {
  readonly error_message?: string;
  readonly position?: string;
  readonly statements?: readonly { readonly node: ParsedStatement }[];
}

export async function parseText(
  session: Session,
  source: string,
  values: readonly unknown[],
  detail: Detail,
): Promise<Parsed> {
  const input = parserInput(source, detail === "every item" ? undefined : values);
  const [row] = await session.json(
    "SELECT json_serialize_sql(CAST($1 AS VARCHAR), skip_null := true, skip_empty := true) AS tree",
    input.shortened,
  );
  const parsed = { ...(JSON.parse(row!.tree as string) as Parsed), ...input };
  // Only the message identifies this failure. Its first words are safe to match, since they never come from the user.
  if (parsed.error_message?.startsWith("Max expression depth") || isDeeper(parsed.statements, MAX_DEPTH))
    throw tooDeep();
  return parsed;
}

/** Operators nest without brackets too, as in `a + b + c`. */
function isDeeper(root: unknown, limit: number): boolean {
  const pending: [item: unknown, depth: number][] = [[root ?? [], 0]];
  for (let next; (next = pending.pop());) {
    const [item, above] = next as [object, number];
    const depth = above + Number("class" in item || "from_table" in item || "join_type" in item);
    if (depth > limit) return true;
    for (const inner of Object.values(item))
      if (typeof inner === "object" && inner !== null) pending.push([inner, depth]);
  }
  return false;
}

const BARE_SELECT = new Set(["type", "cte_map", "select_list", "from_table", "aggregate_handling"]);

export function onlyExpression({ statements = [] }: Parsed): SyntaxNode {
  const node = statements[0]?.node;
  const [expression, ...others] = node?.select_list ?? [];
  const bare = node?.from_table?.type === "EMPTY" && Object.keys(node).every((key) => BARE_SELECT.has(key));
  if (statements.length !== 1 || !bare || !expression || others.length > 0)
    throw new InputError("it is not one expression.");
  if (expression.alias) throw new InputError(`syntax error at or near ${quoted(expression.alias)}.`);
  return expression;
}
