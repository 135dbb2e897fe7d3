import type { Session } from "../../../engine/duckdb/engine.js";
import { bindFilter } from "../../../engine/expression/filter.js";
import { access } from "../../../engine/sql/reshape.js";
import { keyPredicate } from "../../../engine/expression/key-predicate.js";
import { InputError } from "../../../util/errors.js";
import { OPAQUE, type Predicate } from "../../../model/table/predicate.js";
import { newField } from "../../../model/schema/schema-spec.js";
import { requireField } from "../../../model/types/schema.js";
import { sql, type Sql } from "../../../util/sql-fragment.js";
import { childrenOf, type Field, type Schema } from "../../../model/types/types.js";
import type { MergeOn } from "./options.js";
import type { MergeSource } from "./source.js";

/** The join condition of a merge. */
export interface Join {
  readonly text: string;
  /** Over the aliases `target` and `source`. */
  readonly sql: string;
  /** Holds for every target row that some source row matches. */
  readonly predicate: Predicate;
  /** The source's top-level columns that must equal the target's. */
  readonly keys: readonly Field[];
  /** True if listing the keys has shown that no two source rows have the same. */
  readonly areKeysDistinct: boolean;
  /** The target's and the source's fields that the condition reads. */
  readonly reads: readonly Field[];
}

/**
 * The schema in which expressions are bound: `target` and `source` are each one struct column. In the query itself they
 * are table aliases.
 */
export function scopeOf(rows: { readonly target?: Schema; readonly source?: Schema }): Schema {
  return Object.entries(rows).map(([name, fields], index) => ({
    ...newField(name, { kind: "struct", fields }),
    id: -1 - index,
  }));
}

/** The column that a path in that scope reads. A path that names a whole row reads all of the row's columns. */
export function fieldsRead([row, column]: readonly Field[]): readonly Field[] {
  return column ? [column] : childrenOf(row!.type);
}

export async function bindJoin(session: Session, on: MergeOn, schema: Schema, source: MergeSource): Promise<Join> {
  const scope = scopeOf({ target: schema, source: source.schema });
  const condition = await bindFilter(session, conditionOf(on, schema), scope);
  const terms = [onTarget(condition.predicate)];
  const keys: Field[] = [];
  let areKeysDistinct = false;
  for (const pair of condition.equalities) {
    const [target, from] = scope.map((side) => pair.find((path) => path[0] === side)?.slice(1));
    const [column, key] = [target?.at(-1), from?.at(-1)];
    if (!column || !key) continue;
    keys.push(from![0]!);
    const among = await keyPredicate(
      session,
      column,
      { sql: access(source.schema, from!), type: key.type },
      source.sql,
    );
    if (among) terms.push(among);
    areKeysDistinct ||= among?.op === "in" && among.values.length === source.count;
  }
  return {
    text: condition.text,
    sql: condition.sql,
    predicate: { op: "and", terms },
    keys,
    areKeysDistinct,
    reads: condition.paths.flatMap(fieldsRead),
  };
}

/** A merge's `on` as a condition. */
export function conditionOf(on: MergeOn, schema: Schema): string | Sql {
  return typeof on === "string" || isSql(on) ? on : equalKeys(on, schema);
}

function isSql(on: unknown): on is Sql {
  return typeof on === "object" && on !== null && "parts" in on;
}

function equalKeys(names: readonly string[], schema: Schema): Sql {
  if (!Array.isArray(names) || names.length === 0)
    throw new InputError('A merge needs on: its key columns, such as ["id"], or a condition.');
  const equal = names.map((name) => {
    const [column] = sql.column(requireField(schema, String(name)).name).parts;
    return `target.${column} = source.${column}`;
  });
  return sql.raw(equal.join(" AND "));
}

/** Makes tests of the source's columns, whose ids are negative, opaque: they cannot prune the target's files. */
function onTarget(predicate: Predicate): Predicate {
  if ("terms" in predicate) return { op: predicate.op, terms: predicate.terms.map(onTarget) };
  return "field" in predicate && predicate.field.id < 0 ? OPAQUE : predicate;
}
