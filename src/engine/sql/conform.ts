import { InputError, quoted, type ErrorPlace } from "../../util/errors.js";
import { findField, unknownColumn } from "../../model/types/schema.js";
import {
  childrenOf,
  formatType,
  isPrimitive,
  spatialOf,
  isTimestamp,
  type Field,
  type Schema,
  type Type,
} from "../../model/types/types.js";
import { formatValue } from "../../model/values/value-text.js";
import {
  constantPart,
  converted,
  followedBy,
  listConversion,
  mapConversion,
  memberPart,
  plainConversion,
  structConversion,
  type Conversion,
} from "./conversion.js";
import { exactCast } from "./exact-cast.js";
import { refuse } from "./failures.js";
import { tag } from "./places.js";
import { cast, HIDDEN, LAST_TIMESTAMP, literal, sqlNames, sqlType, textLiteral } from "./sql-text.js";
import { variantOfJson } from "./variants.js";

/** Rows that are to be written to a table, still in their source's columns and types. */
export interface Relation {
  /** A query with the columns under `sqlNames(fields)`, each of exactly its type, and whatever `place` reads. */
  readonly sql: string;
  readonly fields: readonly Field[];
  /** What the rows are, for errors: a file's name, say. */
  readonly name: string;
  /** SQL for text such as "Row 7 of orders.csv". It is evaluated only for a row that does not fit. */
  readonly place: string;
  /** The column that `place` reads, if any. Where bad rows are set aside, it is the number that `place` gives. */
  readonly locator?: string;
  /** The name of the file that holds the rows, if one does. */
  readonly file?: string;
  /** Where rows can leave columns out: SQL for whether this row has the column. */
  readonly given?: (index: number) => string;
  /** Used instead of `conformValue` for text columns, which can stand for values of any type. */
  readonly read?: (sql: string, target: Field, at: ValuePlace, index: number) => string;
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
  { checks = [], enforce, extra = [] }: Conforming = {},
): string {
  const [sourceNames, names] = [sqlNames(relation.fields), sqlNames(schema)];
  const { fields, read } = relation;
  const columns = matchMembers(fields, schema, { ...relation, path: "" }).map(({ index, target, at }) => {
    if (index === undefined) return defaultOf(target);
    const column = sourceNames[index]!;
    return read ? read(column, target, at, index) : conformValue(column, fields[index]!.type, target, at);
  });
  const { locator, place } = relation;
  const select = (more: readonly string[]): string =>
    `SELECT ${[...columns.map((column, index) => `${column} AS ${names[index]}`), ...more].join(", ")} FROM (${relation.sql})`;
  if (!enforce && checks.length === 0) return select(extra);
  const conditions = checks.map(
    ({ condition, complaint }) =>
      `CASE WHEN ${condition} THEN true ELSE ${refuse(place, textLiteral(`: ${complaint}`))} END`,
  );
  // Without OFFSET the conditions would be pushed under the conversions, and evaluate them again.
  const rows = select(locator ? [locator] : []) + (checks.length > 0 ? " OFFSET 0" : "");
  const enforced = enforce?.(rows, locator && place) ?? rows;
  return `SELECT ${[...names, ...extra].join(", ")} FROM (${enforced}) WHERE ${conditions.join(" AND ") || "true"}`;
}

export interface Conforming {
  /** Wraps the query in the table's own rules. `place` names a row, unless the rows cannot be told apart. */
  readonly enforce?: (query: string, place: string | undefined) => string;
  readonly checks?: readonly RowCheck[];
  /** More items to select from the relation, after the schema's columns. With rules or checks, they can read only its `locator`. */
  readonly extra?: readonly string[];
}

/** For each column of the schema, SQL for whether a row of the relation has that column, even if as a null. */
export function givenColumns({ fields, given }: Relation, schema: Schema): string[] {
  const sources = new Map(fields.map(({ name }, index) => [matchField(schema, name), index]));
  return schema.map((field) => (sources.has(field) ? (given?.(sources.get(field)!) ?? "true") : "false"));
}

export interface ValuePlace extends Pick<Relation, "name" | "place" | "file"> {
  /** The dotted name of the column. */
  readonly path: string;
}

/** SQL for one value as the field holds it. The value is evaluated more than once, so it should be a column. */
export function conformValue(sql: string, from: Type, field: Field, at: ValuePlace): string {
  return converted(sql, toField(from, field, at));
}

function toField(from: Type, field: Field, at: ValuePlace): Conversion | undefined {
  const conversion = toType(from, field.type, at);
  if (!field.required) return conversion;
  return followedBy(
    conversion,
    (value, sql) => `CASE WHEN ${sql} IS NULL THEN ${noValue(field, at)} ELSE ${value} END`,
  );
}

/** SQL for what a null becomes in the field: a null, or a failure. */
export function noValue(field: Field, at: ValuePlace): string {
  return field.required ? complain(at, textLiteral("the value is null, but the column is NOT NULL.")) : "NULL";
}

function toType(from: Type, to: Type, at: ValuePlace): Conversion | undefined {
  const child = (source: Field, target: Field): Conversion | undefined =>
    toField(source.type, target, { ...at, path: `${at.path}.${target.name}` });
  if (from.kind === "void") return plainConversion(() => literal(to, null));
  if (to.kind === "struct" && from.kind === "struct") return toStruct(from.fields, to.fields, at);
  if (to.kind === "list" && from.kind === "list") return listConversion(child(from.element, to.element));
  if (to.kind === "map" && from.kind === "map") {
    const clash = complain(at, textLiteral(`two of the map's keys are the same as ${formatType(to.key.type)}.`));
    const isKept = keepsValue(from.key.type, to.key.type);
    return mapConversion(child(from.key, to.key), child(from.value, to.value), isKept ? undefined : clash);
  }
  if (keepsValue(from, to)) return undefined;
  if (to.kind === "variant") return plainConversion((sql) => toVariant(sql, from, at));
  return plainConversion((sql) => {
    const exact = exactCast(sql, from, to);
    if (exact && exact.fits === undefined) return exact.value;
    const misfit = complain(
      at,
      shownAs(sql, from),
      textLiteral(` does not fit ${formatType(to)}${exact?.hint ?? ""}.`),
    );
    const fitting = exact ? `WHEN ${exact.fits} THEN ${exact.value}` : "";
    return cast(`CASE WHEN ${sql} IS NULL THEN NULL ${fitting} ELSE ${misfit} END`, to);
  });
}

/** Text is read as JSON, just as it is parsed for a column of any other type. Other values keep their types. */
function toVariant(sql: string, from: Type, at: ValuePlace): string {
  const misfit = (reason: string): string =>
    complain(at, shownAs(sql, from), "' does not fit variant: '", reason, "'.'");
  if (from.kind === "string") return variantOfJson(sql, misfit);
  // DuckDB would turn a map into an array of entries, and keep the stand-in for a member's name.
  if (!hasMap(from) && !sqlType(from).includes(HIDDEN)) return cast(sql, { kind: "variant" });
  return cast(`CASE WHEN ${sql} IS NOT NULL THEN ${misfit("'give it as JSON text'")} END`, { kind: "variant" });
}

function hasMap(type: Type): boolean {
  return type.kind === "map" || childrenOf(type).some((child) => hasMap(child.type));
}

/** Whether a value needs no conversion. To DuckDB a `fixed` is just a BLOB, so its length must still be checked. */
function keepsValue(from: Type, to: Type): boolean {
  if (from.kind === "variant") return to.kind === "variant";
  if (spatialOf(to) && !spatialOf(from)) return false;
  return isPrimitive(from) && isPrimitive(to) && to.kind !== "fixed" && sqlType(from) === sqlType(to);
}

function toStruct(from: Schema, to: Schema, owner: ValuePlace): Conversion | undefined {
  const [sourceNames, names] = [sqlNames(from), sqlNames(to)];
  const matched = matchMembers(from, to, owner);
  const members = matched.map(({ index, target, at }) =>
    index === undefined ? constantPart(defaultOf(target)) : memberPart(index, toField(from[index]!.type, target, at)),
  );
  const isSame = matched.every(({ index }, i) => index === i && sourceNames[i] === names[i] && !members[i]!.conversion);
  return isSame ? undefined : structConversion(names, members);
}

const defaultOf = (field: Field): string => literal(field.type, field.writeDefault ?? null);

/** For each target field, the index of the source field that has its name, if there is one. */
function matchMembers(
  from: Schema,
  to: Schema,
  at: ValuePlace,
): { index: number | undefined; target: Field; at: ValuePlace }[] {
  const owner = at.path ? `Column ${quoted(at.path)} of ${at.name.replace(/^The /, "the ")}` : at.name;
  const pathOf = (name: string): string => (at.path ? `${at.path}.${name}` : name);
  const placeOf = (name: string): ErrorPlace => ({ file: at.file, column: pathOf(name) });
  const sources = new Map<Field, number>();
  from.forEach(({ name }, index) => {
    const target = matchField(to, name);
    if (!target) throw new InputError(`${owner} does not fit the table. ${unknownColumn(to, name)}`, placeOf(name));
    if (sources.has(target))
      throw new InputError(`${owner} has column ${quoted(target.name)} twice.`, placeOf(target.name));
    sources.set(target, index);
  });
  return to.map((target) => {
    const index = sources.get(target);
    if (index === undefined && target.required && target.writeDefault === undefined) {
      throw new InputError(
        `${owner} is missing column ${quoted(target.name)}, which is NOT NULL.`,
        placeOf(target.name),
      );
    }
    return { index, target, at: { ...at, path: pathOf(target.name) } };
  });
}

/** The field that a name from outside refers to, ignoring case and surrounding spaces. */
export function matchField(fields: Schema, name: string): Field | undefined {
  return findField(fields, name) ?? findField(fields, name.trim());
}

/** SQL that fails the query, saying where. The pieces are SQL too. */
export function complain({ place, path }: ValuePlace, ...pieces: string[]): string {
  return refuse(place, textLiteral(`${path ? inColumn(path) : ""}: `), ...pieces);
}

/** The words that follow a row's place to name a column, with their tag. */
export function inColumn(path: string): string {
  return `, column ${quoted(path)}${tag({ column: path })}`;
}

/** SQL for a value as a message shows it. */
export function shown(sql: string): string {
  return `left(CAST(to_json(${sql}) AS VARCHAR), 80)`;
}

/** As `shown`, for the types whose text in DuckDB would mislead. */
function shownAs(sql: string, type: Type): string {
  // The text of such a value has a stand-in in the place of a member's name.
  if (sqlType(type).includes(HIDDEN)) return textLiteral(`a ${type.kind}`);
  if (!isPrimitive(type) || !isTimestamp(type)) return shown(sql);
  // DuckDB calls the last timestamp of the range infinity.
  const [last, first] = [LAST_TIMESTAMP, -LAST_TIMESTAMP].map((end) => textLiteral(formatValue(type, end)));
  return `replace(replace(${shown(sql)}, '-infinity', ${first}), 'infinity', ${last})`;
}
