import { asEncoded, encodeVariants } from "../../engine/sql/variants.js";
import { literal, sqlNames, textLiteral } from "../../engine/sql/sql-text.js";
import { WIDE_LONG } from "../../engine/sql/wide-integers.js";
import { StoredSubquery } from "../../engine/syntax/stored-subquery.js";
import { InputError, UnsupportedError } from "../../util/errors.js";
import { EMPTY_LIST } from "../../util/sql-fragment.js";
import { isPrimitive, type Type } from "../../model/types/types.js";
import { formatValue } from "../../model/values/value-text.js";
import type { Datum, Value } from "../../model/types/values.js";
import { withPosition } from "../tokens/error-positions.js";
import { addedTokens, isSubquery, splitAtSubqueries } from "../parser/subqueries.js";
import { planQuery, type Query } from "../query/query.js";
import type { Scope } from "../session/scope.js";
import type { Token } from "../tokens/token.js";
import { isWord, sqlOf } from "../tokens/tokens.js";
import { forAllKeys, keysIn, type Key, type Surroundings } from "./correlation.js";

/** A list of up to this many values is written into the expression. */
const MAX_LISTED = 100_000;

/** The rows of a subquery that is too large to write out, or that depends on these columns of the outer row. */
export interface StoredResult {
  readonly stored: StoredSubquery;
  readonly keys: readonly Key[];
}

/**
 * Runs each subquery of an expression, and puts its result in its place. `mark` gives the SQL that stands for a result
 * that has been stored.
 */
export async function evaluateSubqueries(
  scope: Scope,
  tokens: readonly Token[],
  around: Surroundings,
  mark: (answer: StoredResult) => string,
): Promise<Token[]> {
  const output: Token[] = [];
  for (const part of splitAtSubqueries(tokens)) {
    if (!isSubquery(part)) {
      output.push(part);
      continue;
    }
    const role = ROLES.find((word) => isWord(output.at(-1), word));
    // The order of an array is part of its value, and stored rows have none.
    const query =
      role === "ARRAY"
        ? [...addedTokens("SELECT", part.open), output.pop()!, part.open, ...part.query, part.close]
        : part.query;
    const answer = await evaluate(scope, query, role === "ARRAY" ? undefined : role, around).catch((error: unknown) => {
      throw withPosition(error, part.query[0]!.start);
    });
    if (role === "EXISTS" && typeof answer === "string") output.pop();
    output.push({
      ...part.open,
      kind: "value",
      end: part.close.end,
      sql: typeof answer === "string" ? ` (${answer}) ` : mark(answer),
    });
  }
  return output;
}

/** The words before a subquery that is not a single value. */
const ROLES = ["IN", "EXISTS", "ANY", "SOME", "ALL", "ARRAY"] as const;

type Role = (typeof ROLES)[number] | undefined;

async function evaluate(
  scope: Scope,
  tokens: readonly Token[],
  role: Role,
  around: Surroundings,
): Promise<string | StoredResult> {
  const store = async (planned: Query, keys: readonly Key[]): Promise<StoredResult> => {
    const query = planned.widened ?? planned;
    if (!role && query.columns.length !== keys.length + 1) throw new InputError("This subquery must give one column.");
    const keep = around.rows[0]?.keep;
    if (!keep) throw new UnsupportedError(`Here a subquery must give one column, and at most ${MAX_LISTED} values.`);
    const types = query.columns.map(({ type }) => type);
    return { stored: new StoredSubquery(sqlOf(tokens), (await keep(query)).from, types), keys };
  };
  const keys = keysIn(tokens, around.rows);
  const mayCorrelate = keys.length > 0 && around.rows.every(({ from }) => from);
  // A name means the subquery's own column if it has one. So a subquery is correlated only if it cannot stand alone.
  const alone = await planQuery(scope, tokens, around.rows).catch((error: unknown) => {
    if (!mayCorrelate || !(error instanceof InputError)) throw error;
  });
  if (alone) return (await asLiteralSql(scope, alone, role)) ?? store(alone, []);
  return store(await planQuery(scope, await forAllKeys(scope, tokens, role === "EXISTS", keys, around)), keys);
}

/** SQL for a small result. Unlike stored rows, it can be compared with that of the last run after a conflict. */
async function asLiteralSql(scope: Scope, planned: Query, role: Role): Promise<string | undefined> {
  const query = planned.widened ?? planned;
  const [isList, isExists] = [role === "IN", role === "EXISTS"];
  if (!isExists && (query.columns.length !== 1 || (role && !isList))) return undefined;
  const column = query.columns[0]!;
  const { type } = column;
  const rows = await scope.withSession(async (session) => {
    const select = isExists
      ? "true"
      : `${isList ? "DISTINCT " : ""}${encodeVariants(sqlNames(query.columns)[0]!, column)}`;
    return session.rows(`SELECT ${select} FROM (${await query.build(session)}) LIMIT ${isList ? MAX_LISTED + 1 : 2}`, [
      isExists ? { kind: "boolean" } : asEncoded(column).type,
    ]);
  });
  if (isExists) return String(rows.length > 0);
  if (isList) {
    if (rows.length > MAX_LISTED) return undefined;
    // In a fixed order the same values make the same SQL, which a repair after a conflict depends on.
    const items = rows.map(([value]) => listed(type, value ?? null)).sort();
    return items.join(", ") || EMPTY_LIST;
  }
  if (rows.length > 1) throw new InputError("This subquery gives more than one row.");
  const value = rows[0]?.[0] ?? null;
  if (type.kind === "void") return "NULL";
  if (planned.columns[0]!.type !== WIDE_LONG) return literal(type, value);
  const fits = value === null || BigInt.asIntN(64, value as bigint) === value;
  return fits ? literal(WIDE_LONG, value) : `CAST('${value as bigint}' AS HUGEINT)`;
}

/** SQL for one item of an IN list. Numbers and strings are written as plain literals, which pruning understands. */
function listed(type: Type, value: Datum): string {
  if (value === null) return "NULL";
  if (type.kind === "string") return textLiteral(value as string);
  const isExact = ["byte", "short", "int", "long", "decimal"].includes(type.kind);
  return isExact && isPrimitive(type) ? formatValue(type, value as Value) : literal(type, value);
}
