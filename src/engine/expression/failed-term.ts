import { quoted } from "../../util/errors.js";
import type { Session } from "../duckdb/engine.js";
import { expressionFailure, labelled, mayConcernValue, watch, withLabelErrors } from "../duckdb/failed-expression.js";
import { readingAll } from "../duckdb/failed-file.js";
import type { Diagnosis } from "../sql/failures.js";
import type { SyntaxNode } from "../syntax/syntax-node.js";

/** Trying a term costs one binding of the whole query, so these limits cut the search of a long query short. */
const MAX_TERMS = 32;
const MAX_QUERY_LENGTH = 2 ** 16;

/**
 * Diagnoses which call or cast in a user's query fails, so that the error can name its columns. DuckDB's message has
 * only the values.
 */
export function failedTerm(session: Session, query: string): Diagnosis {
  return async (cause) => {
    if (!mayConcernValue(cause) || query.length > MAX_QUERY_LENGTH) return undefined;
    const [parsed] = await session.json("SELECT json_serialize_sql(CAST($1 AS VARCHAR)) AS tree", query);
    const bytes = Buffer.from(query);
    const terms: Term[] = [];
    const pending: unknown[] = [JSON.parse(parsed!.tree as string)];
    for (let tried = 0; pending.length > 0 && tried < MAX_TERMS;) {
      const item = pending.shift();
      if (typeof item !== "object" || item === null) continue;
      const term = termOf(item, bytes.length);
      if (term) tried++;
      // A term that cannot be wrapped in TRY, such as an aggregate, may contain others that can.
      if (term && (await session.isValid(withLabelErrors(withLabels(bytes, [term]))))) terms.push(term);
      else pending.push(...(Object.values(item) as unknown[]).filter((inner) => typeof inner === "object"));
    }
    const { culprit } = await watch(session, readingAll(withLabels(bytes, terms)));
    return culprit === undefined ? undefined : expressionFailure(session, [culprit], cause);
  };
}

/** A call, operator or cast that reads columns, and its offsets in the query's bytes. */
interface Term {
  readonly start: number;
  readonly end: number;
  readonly label: string;
}

function termOf(node: Partial<SyntaxNode>, size: number): Term | undefined {
  if (node.class !== "FUNCTION" && node.class !== "CAST") return undefined;
  // The parser places `a::int` at its `::int`, and gives no real place to a node that it made up.
  const placed = nodesIn(node).filter(({ query_location: start = size }) => start < size);
  const columns = new Set(placed.flatMap(({ column_names: names }) => (names ? quoted(names.at(-1)!) : [])));
  if (columns.size === 0) return undefined;
  return {
    start: Math.min(...placed.map((it) => it.query_location!)),
    end: Math.max(...placed.map((it) => it.query_location! + (it.query_location_length ?? 0))),
    label: `expression over ${columns.size === 1 ? "column" : "columns"} ${[...columns].join(", ")}`,
  };
}

function nodesIn(item: unknown): SyntaxNode[] {
  if (typeof item !== "object" || item === null) return [];
  return [...("class" in item ? [item as SyntaxNode] : []), ...Object.values(item).flatMap(nodesIn)];
}

function withLabels(query: Buffer, terms: readonly Term[]): string {
  let [text, done] = ["", 0];
  for (const { start, end, label } of terms.toSorted((a, b) => a.start - b.start)) {
    // The parser copies the subject of `CASE x WHEN` into each branch.
    if (start < done) continue;
    text += query.toString("utf8", done, start) + labelled(query.toString("utf8", start, end), label);
    done = end;
  }
  return `${text}${query.toString("utf8", done)}\n`;
}
