import { checkNames } from "../../model/schema/schema-spec.js";
import { InputError, quoted } from "../../util/errors.js";
import { quoteName } from "../../util/sql-fragment.js";
import type { CreateView } from "../parser/objects.js";
import type { TableName, Token } from "../tokens/token.js";
import { tokenize } from "../tokens/tokens.js";
import { translateQuery } from "../query/dialect.js";
import { defaultAlias, openInput } from "../query/inputs.js";
import { planQuery } from "../query/query.js";
import { parseQuery } from "../query/references.js";
import { aliasTokens, positionedAt } from "../query/views.js";
import type { TemporaryView } from "../session/connection-state.js";
import { done, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";

export async function createView(statement: CreateView, scope: Scope): Promise<StatementOutcome> {
  const { name, replaces } = statement;
  const { views, namespace } = scope.warehouse.state;
  if (!replaces && views.has(name.toLowerCase()))
    throw new InputError(`There is already a view ${quoted(name)}. Use CREATE OR REPLACE.`);
  const query = await translateQuery(scope, statement.query);
  const found = (await planQuery(scope, query)).columns;
  const names = statement.columns ?? found.map((field) => field.name);
  if (names.length !== found.length)
    throw new InputError(`The view names ${names.length} columns, and its query has ${found.length}.`);
  const renamed = found.map((field, index) => ({ ...field, name: names[index]! }));
  const columns = checkNames(renamed, `the view ${quoted(name)}`);
  const { tokens, reads } = await withBoundNames(scope, query);
  if (readsView(scope, reads, name.toLowerCase())) throw new InputError(`The view ${quoted(name)} would read itself.`);

  // The view lists its columns, so that it stays the same when a table gains one. They are selected by name where
  // possible, and by position if one is computed, since a computed column has no usable name.
  const own = found.map((field) => field.name);
  const byName =
    own.every((it) => /^[\p{L}_][\p{L}\p{N}_]*$/u.test(it)) &&
    new Set(own.map((it) => it.toLowerCase())).size === own.length &&
    !statement.columns;
  const list = names.map((it) => quoteName(it)).join(", ");
  const [before, after] = [`SELECT ${list} FROM (`, byName ? ")" : `) AS ${quoteName(name)}(${list})`];
  const wrapped = [tokenize(before)[0]!, tokens, tokenize(after)[0]!].flatMap((part) => positionedAt(part, 0));
  views.set(name.toLowerCase(), { name, columns, tokens: wrapped, reads, namespace });
  return done(`Created the view ${name}.`);
}

/**
 * Replaces each table's name with one token that records which table or view the name means now. A later USE, a later
 * view, or a WITH clause around the view then cannot change its meaning.
 */
async function withBoundNames(scope: Scope, query: readonly Token[]): Promise<Pick<TemporaryView, "tokens" | "reads">> {
  const { state } = scope.warehouse;
  const parsed = await parseQuery(scope, query);
  const replacements = new Map<Token, readonly Token[]>();
  const reads: TemporaryView["reads"][number][] = [];
  for (const { name, first, last, alias, travel } of parsed.references) {
    if (!name) continue;
    const table: TableName = state.viewOf(name) ? name : { ...name, namespace: state.namespace };
    const text = `table ${reads.length} of a view`;
    const token: Token = { kind: "name", sql: quoteName(text), value: text, table, start: -1, end: -2 };
    for (const part of parsed.tokens.slice(first, last + 1)) replacements.set(part, []);
    // A table gets its alias when it is opened.
    replacements.set(
      parsed.tokens[first]!,
      alias || table.namespace ? [token] : [token, ...aliasTokens(defaultAlias(name), -1)],
    );
    const isTyped = scope.isSpark && !travel;
    reads.push({ name: table, columns: isTyped ? (await openInput(scope, name, undefined)).columns : undefined });
  }
  return { tokens: query.flatMap((token) => replacements.get(token) ?? token), reads };
}

function readsView({ warehouse: { state } }: Scope, reads: TemporaryView["reads"], key: string): boolean {
  const viewsOf = (list: typeof reads) =>
    list.flatMap(({ name }) => (name.namespace ? [] : name.parts[0]!.toLowerCase()));
  const reached = new Set(viewsOf(reads));
  for (const each of reached) for (const inner of viewsOf(state.views.get(each)?.reads ?? [])) reached.add(inner);
  return reached.has(key);
}

export function dropView({ name, ifExists }: { name: string; ifExists: boolean }, scope: Scope): StatementOutcome {
  if (scope.warehouse.state.views.delete(name.toLowerCase())) return done(`Dropped the view ${name}.`);
  if (ifExists) return done("There is no such view.");
  throw new InputError(`There is no view ${quoted(name)}.`);
}
