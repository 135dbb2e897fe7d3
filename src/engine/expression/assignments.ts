import { InputError, quoted } from "../../util/errors.js";
import { readDatum } from "../../model/values/from-javascript.js";
import { dottedName, requirePath } from "../../model/types/schema.js";
import { Sql } from "../../util/sql-fragment.js";
import { childrenOf, type Field, type Schema, type Type } from "../../model/types/types.js";
import { conformValue } from "../sql/conform.js";
import { member } from "../sql/conversion.js";
import type { Session } from "../duckdb/engine.js";
import { bindExpression } from "./expression.js";
import { cast, HIDDEN, literal, packStruct, sqlNames } from "../sql/sql-text.js";
import { CANNOT_CHANGE } from "../../model/table/identity.js";

/** A new value for a column, or for a member of a struct. */
export interface Assignment {
  readonly path: readonly Field[];
  readonly sql: string;
  /** As `sql`, for translation to another dialect. */
  plainSql(): string;
  readonly type: Type;
  /** The paths that `sql` reads. */
  readonly paths: readonly (readonly Field[])[];
  /** Present if the value is nothing but this column or member. */
  readonly reference?: readonly Field[];
  /** The caller selects `sql` under this name first, so that it is evaluated once. */
  readonly alias: string;
}

/** Validates the `set` of an update against the schema. Its expressions can refer to the columns of `scope`. */
export async function bindAssignments(
  session: Session,
  set: object,
  schema: Schema,
  scope = schema,
): Promise<Assignment[]> {
  const entries = typeof set === "object" && set !== null && !(set instanceof Sql) ? Object.entries(set) : [];
  if (entries.length === 0) throw new InputError("Give at least one column to set, as { column: value }.");
  const assignments: Assignment[] = [];
  for (const [name, value] of entries) {
    const path = requirePath(schema, name);
    const overlap = assignments.find((other) => path.includes(other.path.at(-1)!) || other.path.includes(path.at(-1)!));
    if (overlap)
      throw new InputError(`Column ${quoted(dottedName(overlap.path))} is set twice.`, {
        column: dottedName(overlap.path),
      });
    assignments.push({
      path,
      alias: HIDDEN + session.newName(),
      ...(await bindValue(session, value, path.at(-1)!, scope)),
    });
  }
  return assignments;
}

async function bindValue(
  session: Session,
  value: unknown,
  field: Field,
  scope: Schema,
): Promise<Pick<Assignment, "sql" | "plainSql" | "type" | "paths" | "reference">> {
  if (value instanceof Sql) {
    const bound = await bindExpression(session, value, scope, `expression for ${quoted(field.name)},`, field);
    const { sql, type, paths, reference } = bound;
    return { sql, plainSql: () => bound.plainSql(), type, paths, reference };
  }
  if (value === undefined)
    throw new InputError(`The new value of ${quoted(field.name)} is undefined. To clear it, set null.`);
  const sql = literal(field.type, readDatum(field, value, "The new value"));
  return { sql, plainSql: () => sql, type: field.type, paths: [] };
}

/** Refuses the assignments of an update if one sets an identity column. */
export function checkUpdatable(assignments: readonly Assignment[]): void {
  const column = assignments.find(({ path }) => path[0]!.fill?.kind === "identity")?.path[0]!.name;
  if (column !== undefined) throw new InputError(`Cannot set ${quoted(column)}: ${CANNOT_CHANGE}`, { column });
}

/**
 * SQL for each column of the updated row. `kept` gives the SQL for a column that is not assigned, and `place` names the
 * row in an error.
 */
export function assignedColumns(
  assignments: readonly Assignment[],
  schema: Schema,
  place: string,
  kept: (field: Field, index: number) => string,
): string[] {
  const conform = (sql: string, type: Type, path: readonly Field[]): string =>
    conformValue(sql, type, path.at(-1)!, { name: "the new value", place, path: dottedName(path) });
  const byField = new Map(assignments.flatMap((assignment) => assignment.path.map((field) => [field, assignment])));
  const assigned = (old: string, path: readonly Field[]): string | undefined => {
    const field = path.at(-1)!;
    const found = byField.get(field);
    if (!found) return undefined;
    if (found.path.length === path.length) return conform(found.alias, found.type, path);
    const children = childrenOf(field.type);
    const members = children.map((child, index) => {
      const sibling = member(old, index);
      // Setting a member of a null struct creates the struct with null siblings, so a NOT NULL sibling must be checked.
      return (
        assigned(sibling, [...path, child]) ??
        (child.required ? conform(sibling, child.type, [...path, child]) : sibling)
      );
    });
    return packStruct(sqlNames(children), members);
  };
  return schema.map((field, index) => {
    const isReplaced = byField.get(field)?.path.length === 1;
    const old = isReplaced ? "NULL" : cast(kept(field, index), field.type);
    return assigned(old, [field]) ?? old;
  });
}
