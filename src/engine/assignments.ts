import { InputError, quoted } from "../model/errors.js";
import { readDatum } from "../model/from-javascript.js";
import { dottedName, requirePath } from "../model/schema.js";
import { Sql } from "../model/sql-fragment.js";
import { childrenOf, isPrimitive, type Field, type Schema, type Type } from "../model/types.js";
import { conformValue } from "./conform.js";
import type { Session } from "./engine.js";
import { bindExpression } from "./expression.js";
import { member } from "./reshape.js";
import { HIDDEN, literal, packStruct, sqlNames, textLiteral } from "./sql-text.js";

interface Assignment {
  readonly path: readonly Field[];
  readonly sql: string;
  readonly type: Type;
}

const IS_MATCH = `${HIDDEN}is_match`;

/**
 * Checks the `set` of an update. The result takes a query for rows and a condition, and gives a query for the same
 * rows with the new values where the condition holds. Every expression sees the old row.
 */
export async function bindAssignments(
  session: Session,
  set: object,
  schema: Schema,
): Promise<(rows: string, isMatch: string) => string> {
  const entries = typeof set === "object" && set !== null && !(set instanceof Sql) ? Object.entries(set) : [];
  if (entries.length === 0) throw new InputError("An update needs at least one column in set, as { column: value }.");
  const assignments: Assignment[] = [];
  for (const [name, value] of entries) {
    const path = requirePath(schema, name);
    const overlap = assignments.find((other) => path.includes(other.path.at(-1)!) || other.path.includes(path.at(-1)!));
    if (overlap) throw new InputError(`Column ${quoted(dottedName(overlap.path))} is set twice.`);
    assignments.push({ path, ...(await bindValue(session, value, path.at(-1)!, schema)) });
  }

  const names = sqlNames(schema);
  const place = `concat('The new value for the row with ', ${describeRow(schema)})`;
  const assigned = (old: string, field: Field, depth: number): string | undefined => {
    const index = assignments.findIndex(({ path }) => path[depth] === field);
    if (index < 0) return undefined;
    const { path, type } = assignments[index]!;
    if (path.length === depth + 1)
      return conformValue(`${HIDDEN}new_${index}`, type, field, {
        name: "the new value",
        place,
        path: dottedName(path),
      });
    const children = childrenOf(field.type);
    const members = children.map((child, i) => {
      const kept = member(old, i);
      // Setting a member of a null struct makes the struct, whose other members may not be null.
      return (
        assigned(kept, child, depth + 1) ??
        (child.required ? conformValue(kept, child.type, child, { name: "", place, path: child.name }) : kept)
      );
    });
    return packStruct(sqlNames(children), members);
  };
  const columns = schema.map((field, index) => {
    const value = assigned(names[index]!, field, 0);
    return value === undefined
      ? names[index]!
      : `CASE WHEN ${IS_MATCH} THEN ${value} ELSE ${names[index]} END AS ${names[index]}`;
  });
  const values = assignments.map(({ sql }, index) => `CASE WHEN ${IS_MATCH} THEN ${sql} END AS ${HIDDEN}new_${index}`);
  return (rows, isMatch) =>
    `SELECT ${columns.join(", ")} FROM (SELECT *, ${values.join(", ")} FROM (SELECT *, ${isMatch} AS ${IS_MATCH} FROM (${rows})))`;
}

async function bindValue(
  session: Session,
  value: unknown,
  field: Field,
  schema: Schema,
): Promise<Omit<Assignment, "path">> {
  if (value instanceof Sql) {
    const { sql, type } = await bindExpression(session, value, schema, `expression for ${quoted(field.name)},`);
    return { sql, type };
  }
  if (value === undefined)
    throw new InputError(`The new value of ${quoted(field.name)} is undefined. To clear it, set null.`);
  return { sql: literal(field.type, readDatum(field, value, "The new value")), type: field.type };
}

/** A table's rows have no numbers, so one is named by its first plain column, which is usually its key. */
function describeRow(schema: Schema): string {
  const index = Math.max(
    0,
    schema.findIndex((field) => isPrimitive(field.type)),
  );
  return `${textLiteral(`${schema[index]!.name} = `)}, coalesce(left(CAST(${sqlNames(schema)[index]} AS VARCHAR), 80), 'null')`;
}
