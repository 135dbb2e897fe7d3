// Temporary views. A view's query takes the place of its name before the query around it is parsed, so filters and
// columns reach its tables as they reach those of any subquery.
import { formatType } from "../../model/types/types.js";
import { InputError, quoted } from "../../util/errors.js";
import { quoteName } from "../../util/sql-fragment.js";
import { withPosition } from "../tokens/error-positions.js";
import type { Token } from "../tokens/token.js";
import { isIdentifier, isWord, tokenize } from "../tokens/tokens.js";
import type { TemporaryView } from "../session/connection-state.js";
import type { Scope } from "../session/scope.js";
import { openInput } from "./inputs.js";
import { parseQuery } from "./references.js";

/** A limit on the expanded query. If each view of a chain uses the next one twice, the size doubles with every view. */
const MAX_TOKENS = 2_000_000;

export async function expandViews(scope: Scope, tokens: readonly Token[]): Promise<readonly Token[]> {
  const { state } = scope.warehouse;
  const mayBeView = (token: Token): boolean => isIdentifier(token) && state.views.has(token.value.toLowerCase());
  if (state.views.size === 0 || !tokens.some(mayBeView)) return tokens;

  const checked = new Set<TemporaryView>();
  let size = 0;
  const expand = async (view: TemporaryView, into: Token[], start: number): Promise<void> => {
    if ((size += view.tokens.length) > MAX_TOKENS)
      throw new InputError(`The views of this query come to more than ${MAX_TOKENS} words.`);
    if (checked.size < checked.add(view).size) await checkUnchanged(scope, view);
    into.push(...positionedAt(tokenize("(")[0]!, start));
    for (const token of positionedAt(view.tokens, start)) {
      const inner = token.table && !token.table.namespace && requireView(scope, token.table.parts[0]!, view);
      if (inner) await expand(inner, into, start);
      else into.push(token);
    }
    into.push(...positionedAt(tokenize(")")[0]!, start));
  };

  const parsed = await parseQuery(scope, tokens);
  const uses = new Map(parsed.references.map((reference) => [parsed.tokens[reference.first]!, reference]));
  const result: Token[] = [];
  for (const token of tokens) {
    const { name, travel, alias } = uses.get(token) ?? {};
    const view = name && state.viewOf(name);
    if (!view) {
      result.push(token);
      continue;
    }
    if (travel) throw withPosition(new InputError("A view has no versions."), token.start);
    await expand(view, result, token.start).catch((error: unknown) => {
      throw withPosition(error, token.start);
    });
    if (!alias) result.push(...aliasTokens(name.parts[0]!, token.start));
  }
  return result;
}

export const aliasTokens = (alias: string, start: number): Token[] =>
  positionedAt(tokenize(`AS ${quoteName(alias)}`)[0]!, start);

/** Moves tokens to the position `start`, where errors in them then point. Tokens that were adjacent stay adjacent. */
export function positionedAt(tokens: readonly Token[], start: number): Token[] {
  return tokens.map((token, index) => ({
    ...token,
    start,
    end: start + Number(tokens[index + 1]?.start !== token.end),
  }));
}

function requireView({ warehouse }: Scope, name: string, user: TemporaryView): TemporaryView {
  const view = warehouse.state.views.get(name.toLowerCase());
  if (view) return view;
  throw new InputError(`The view ${quoted(user.name)} reads the view ${quoted(name)}, which has been dropped.`);
}

/** A query in Spark's dialect was translated for the types that its columns had then. */
async function checkUnchanged(scope: Scope, view: TemporaryView): Promise<void> {
  const stale = (reason: string) =>
    new InputError(`${reason} since the view ${quoted(view.name)} was made. Create it again.`);
  if (view.namespace !== scope.warehouse.state.namespace && view.tokens.some((token) => isWord(token, "TABLE_CHANGES")))
    throw stale("USE has changed which table table_changes names");
  for (const { name, columns } of view.reads) {
    if (!name.namespace) requireView(scope, name.parts[0]!, view);
    const now = columns ? (await openInput(scope, name, undefined)).columns : [];
    const types = new Map(now.map((field) => [field.name, formatType(field.type)]));
    const changed = columns?.find(
      (field) => (types.get(field.name) ?? formatType(field.type)) !== formatType(field.type),
    );
    if (changed) throw stale(`The type of column ${quoted(changed.name)} has changed`);
  }
}
