// Spark's rules for the names of columns, which ignore case.
import { childrenOf, formatType, mapChildren, type Field, type Type } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { InputError, quoted } from "../../../../util/errors.js";
import { quoteName } from "../../../../util/sql-fragment.js";
import { cast } from "../../../sql/sql-text.js";
import type { Expression, Node } from "../syntax/tree.js";
import { asTerm, member } from "../typed.js";
import type { Column, ColumnTerm, Context, Environment } from "./context.js";

export const sameName = (a: string, b: string): boolean => a === b || a.toLowerCase() === b.toLowerCase();

const isQualifiedBy = ({ qualifier }: Column, parts: readonly string[]): boolean =>
  parts.length <= qualifier.length && parts.every((part, index) => sameName(part, qualifier.at(index - parts.length)!));

/** The column that a dotted name starts with, and the members that follow it. The longest qualifier wins. */
export function findColumn(
  columns: readonly Column[],
  parts: readonly string[],
): { column: Column; members: readonly string[] } | undefined {
  for (let length = parts.length - 1; length >= 0; length--) {
    const [qualifier, name] = [parts.slice(0, length), parts[length]!];
    const [column, ...others] = columns.filter(
      (each) => sameName(each.name, name) && (length === 0 ? !each.isHidden : isQualifiedBy(each, qualifier)),
    );
    if (others.some(({ term }) => term.sql !== column!.term.sql))
      throw new InputError(`Several columns are called ${quoted(name)}. Say which, by its table's name.`, {
        column: name,
      });
    if (column) return { column, members: parts.slice(length + 1) };
  }
  return undefined;
}

export function resolveIn(columns: readonly Column[], parts: readonly string[]): ColumnTerm | undefined {
  const found = findColumn(columns, parts);
  return found && membersOf(found.column.term, found.members, found.column.isStored);
}

export function membersOf(value: ColumnTerm, names: readonly string[], isStored = false): ColumnTerm {
  const [name, ...rest] = names;
  if (name === undefined) return value;
  const fields =
    isStored && value.type.kind === "struct" ? value.type.fields.filter((it) => sameName(it.name, name)) : [];
  if (fields.length !== 1) return membersOf(asTerm(member(value, name)), rest);
  return membersOf(termOf(`${value.sql}.${quoteName(fields[0]!.name)}`, fields[0]!), rest, true);
}

/** The type that Spark reads a stored type as. If Spark has the stored type, the same object is returned. */
export function typeInSpark(type: Type): Type {
  if (type.kind === "uuid") return { kind: "string" };
  if (type.kind === "fixed") return { kind: "binary" };
  if (childrenOf(type).every((child) => typeInSpark(child.type) === child.type)) return type;
  return mapChildren(type, (child) => ({ ...child, type: typeInSpark(child.type) }));
}

export function termOf(sql: string, { type, limit }: Field): ColumnTerm {
  return { sql, type, chars: limit?.kind === "char" ? limit.length : undefined };
}

/** A stored value as Spark reads it. */
export function readable(value: ColumnTerm): ColumnTerm {
  const check = (type: Type): void => {
    if (type.kind === "time" || type.kind.endsWith("_ns"))
      unsupported(`a value of type ${formatType(type)} as Spark would`);
    for (const child of childrenOf(type)) check(child.type);
  };
  check(value.type);
  const type = typeInSpark(value.type);
  return type === value.type ? value : { sql: cast(value.sql, type), type };
}

/** The columns of a table that goes by `alias` in DuckDB's SQL. */
export function storedColumns(fields: readonly Field[], alias: string, qualifier: readonly string[]): Column[] {
  return fields.map((field) => ({
    name: field.name,
    qualifier,
    term: termOf(`${alias}.${quoteName(field.name)}`, field),
    isStored: true,
  }));
}

export function contextOf(
  environment: Environment,
  columns: readonly Column[],
  clause: string,
  outer?: Context,
): Context {
  return { environment, clause, columns, resolve: (parts) => resolveIn(columns, parts) ?? outer?.resolve(parts) };
}

export const nodeOf = ({ name, qualifier, term }: Column, at: number): Expression => ({
  kind: "column",
  name,
  qualifier,
  term,
  at,
});

/** The columns that `*`, `table.*` or `struct.*` stands for. */
export function expandStar({ qualifier, except, at }: Node<"star">, { columns }: Context): Expression[] {
  let all = columns.filter(
    (column) => !column.isMetadata && (qualifier.length > 0 ? isQualifiedBy(column, qualifier) : !column.isHidden),
  );
  if (all.length === 0) {
    const struct = qualifier.length > 0 ? resolveIn(columns, qualifier) : undefined;
    if (struct?.type.kind !== "struct")
      throw new InputError(`There is no table or struct for ${quoted([...qualifier, "*"].join("."))}.`);
    all = struct.type.fields.map(({ name }) => ({ name, qualifier: [], term: membersOf(struct, [name]) }));
  }
  const left = except.map((parts) => {
    const found = findColumn(all, parts);
    if (!found) throw new InputError(`EXCEPT names ${quoted(parts.join("."))}, which is none of the columns.`);
    return found.members.length > 0 ? unsupported("a member of a struct in EXCEPT") : found.column;
  });
  return all.filter((column) => !left.includes(column)).map((column) => nodeOf(column, at));
}
