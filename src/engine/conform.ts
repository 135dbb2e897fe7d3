import { InputError, quoted } from "../model/errors.js";
import { findField, unknownColumn } from "../model/schema.js";
import { formatType, type Field, type Schema, type Type } from "../model/types.js";
import { exactCast } from "./exact-cast.js";
import { refuse } from "./failures.js";
import { member, rebuildList, rebuildMap, rebuildStruct } from "./reshape.js";
import { cast, HIDDEN, literal, sqlNames, textLiteral } from "./sql-text.js";

/** Rows from outside a table, in their own columns and types. */
export interface Relation {
  /** A query with the columns under `sqlNames(fields)`, each of exactly its type, and whatever `place` reads. */
  readonly sql: string;
  readonly fields: readonly Field[];
  /** What the rows are, for errors: a file's name, say. */
  readonly name: string;
  /** SQL for text such as "Row 7 of orders.csv". It is evaluated only for a row that does not fit. */
  readonly place: string;
  /** Where rows can leave columns out: SQL for whether this row has the column. */
  readonly given?: (index: number) => string;
  /** For columns of text that stand for values of any type: takes the place of `conformValue`. */
  readonly read?: (sql: string, target: Field, at: Whereabouts, index: number) => string;
}

/** Extra SQL for a row that has been conformed: a condition that must hold, and what to say if it does not. */
export interface RowCheck {
  readonly condition: string;
  readonly complaint: string;
}

/**
 * A query for the relation's rows in the schema's columns and types, matched by name. It fails, naming the row and
 * the column, on a value that would be rounded, wrapped or made null.
 */
export function conformRelation(
  relation: Relation,
  schema: Schema,
  { checks = [], enforce = (rows) => rows, extra = [] }: Conforming = {},
): string {
  const [sourceNames, names] = [sqlNames(relation.fields), sqlNames(schema)];
  const { fields, read } = relation;
  const columns = conformMembers(fields, schema, { ...relation, path: "" }, (index, target, at) =>
    read
      ? read(sourceNames[index]!, target, at, index)
      : conformValue(sourceNames[index]!, fields[index]!.type, target, at),
  );
  const select = [...columns.map((column, index) => `${column} AS ${names[index]}`), ...extra];
  if (checks.length === 0) return enforce(`SELECT ${select.join(", ")} FROM (${relation.sql})`);
  const place = `${HIDDEN}place`;
  const conditions = checks.map(
    ({ condition, complaint }) =>
      `CASE WHEN ${condition} THEN true ELSE ${refuse(place, textLiteral(`: ${complaint}`))} END`,
  );
  // Without OFFSET the conditions would be pushed under the conversions, and evaluate them again.
  const rows = `SELECT ${select.join(", ")}, ${relation.place} AS ${place} FROM (${relation.sql}) OFFSET 0`;
  return `SELECT ${names.join(", ")} FROM (${enforce(rows)}) WHERE ${conditions.join(" AND ")}`;
}

export interface Conforming {
  /** Wraps the query in the table's own rules. */
  readonly enforce?: (query: string) => string;
  readonly checks?: readonly RowCheck[];
  /** More items to select from the relation, after the schema's columns. They do not go with `checks`. */
  readonly extra?: readonly string[];
}

/** For each column of the schema, SQL for whether a row of the relation has it at all, be it as a null. */
export function givenColumns({ fields, given }: Relation, schema: Schema): string[] {
  const sources = new Map(fields.map(({ name }, index) => [matchField(schema, name), index]));
  return schema.map((field) => (sources.has(field) ? (given?.(sources.get(field)!) ?? "true") : "false"));
}

export interface Whereabouts extends Pick<Relation, "name" | "place"> {
  /** The dotted name of the column. */
  readonly path: string;
}

/** SQL for one value as the field holds it. The value is evaluated more than once, so it should be a column. */
export function conformValue(sql: string, from: Type, field: Field, at: Whereabouts): string {
  const converted = convert(sql, from, field.type, at);
  return field.required ? `CASE WHEN ${sql} IS NULL THEN ${noValue(field, at)} ELSE ${converted} END` : converted;
}

/** SQL for what a null becomes in the field: a null, or a failure. */
export function noValue(field: Field, at: Whereabouts): string {
  return field.required ? complain(at, textLiteral("the value is null, but the column is NOT NULL.")) : "NULL";
}

function convert(sql: string, from: Type, to: Type, at: Whereabouts): string {
  const child = (source: Field, target: Field) => (item: string) =>
    conformValue(item, source.type, target, { ...at, path: `${at.path}.${target.name}` });
  if (from.kind === "void") return literal(to, null);
  if (to.kind === "struct" && from.kind === "struct") {
    const members = conformMembers(from.fields, to.fields, at, (index, target, inner) =>
      conformValue(member(sql, index), from.fields[index]!.type, target, inner),
    );
    return rebuildStruct(sql, sqlNames(to.fields), members);
  }
  if (to.kind === "list" && from.kind === "list") return rebuildList(sql, child(from.element, to.element));
  if (to.kind === "map" && from.kind === "map")
    return rebuildMap(sql, child(from.key, to.key), child(from.value, to.value));

  const exact = exactCast(sql, from, to);
  if (exact && exact.fits === undefined) return exact.value;
  const misfit = complain(at, shown(sql), textLiteral(` does not fit ${formatType(to)}${exact?.hint ?? ""}.`));
  const fitting = exact ? `WHEN ${exact.fits} THEN ${exact.value}` : "";
  return cast(`CASE WHEN ${sql} IS NULL THEN NULL ${fitting} ELSE ${misfit} END`, to);
}

function conformMembers(
  from: Schema,
  to: Schema,
  at: Whereabouts,
  conform: (index: number, target: Field, at: Whereabouts) => string,
): string[] {
  const owner = at.path ? `Column ${quoted(at.path)} of ${at.name}` : at.name;
  const sources = new Map<Field, number>();
  from.forEach(({ name }, index) => {
    const target = matchField(to, name);
    if (!target) throw new InputError(`${owner} does not fit the table. ${unknownColumn(to, name)}`);
    if (sources.has(target)) throw new InputError(`${owner} has column ${quoted(target.name)} twice.`);
    sources.set(target, index);
  });
  return to.map((field) => {
    const index = sources.get(field);
    const path = at.path ? `${at.path}.${field.name}` : field.name;
    if (index !== undefined) return conform(index, field, { ...at, path });
    if (field.required && field.writeDefault === undefined) {
      throw new InputError(`${owner} is missing column ${quoted(field.name)}, which is NOT NULL.`);
    }
    return literal(field.type, field.writeDefault ?? null);
  });
}

/** The field that a name from outside means, whatever its case and the spaces around it. */
export function matchField(fields: Schema, name: string): Field | undefined {
  return findField(fields, name) ?? findField(fields, name.trim());
}

/** SQL that fails the query, saying where. The pieces are SQL too. */
export function complain({ place, path }: Whereabouts, ...pieces: string[]): string {
  return refuse(place, textLiteral(path ? `, column ${quoted(path)}: ` : ": "), ...pieces);
}

/** SQL for a value as a message shows it. */
export function shown(sql: string): string {
  return `left(CAST(to_json(${sql}) AS VARCHAR), 80)`;
}
