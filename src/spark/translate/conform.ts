import { matchField } from "../../engine/sql/conform.js";
import { InputError, quoted } from "../../util/errors.js";
import { unknownColumn } from "../../model/types/schema.js";
import { formatType, isFloating, isNumeric, type Field, type Schema, type Type } from "../../model/types/types.js";
import { quoteSparkName } from "../../util/sql-fragment.js";
import { raise, refuse, sparkCast, sparkLiteral, sparkText, sparkType } from "./text.js";
import { fromText, guarded, isTemporal, shown } from "./casts.js";
import type { Typed } from "./typed.js";

/** Spark's SQL for a value as a column stores it. Where Spark would round or cut it, the statement fails. */
export function conform({ sql, type: from }: Typed, to: Type, path: string): string {
  if (from.kind === "void") return sparkCast("NULL", to);
  if (to.kind !== "fixed" && formatType(from) === formatType(to)) return sql;
  // Each level has a longer path, so an inner lambda never hides an outer one's parameter.
  const item = `item${path.length}`;
  const child = (of: string, source: Field, target: Field): string =>
    conform({ sql: of, type: source.type }, target.type, `${path}.${target.name}`);
  if (from.kind === "list" && to.kind === "list")
    return `transform(${sql}, ${item} -> ${child(item, from.element, to.element)})`;
  if (from.kind === "map" && to.kind === "map") {
    const entry = [child(`${item}.key`, from.key, to.key), child(`${item}.value`, from.value, to.value)];
    return `map_from_entries(transform(map_entries(${sql}), ${item} -> struct(${entry.join(", ")})))`;
  }
  if (from.kind === "struct" && to.kind === "struct") {
    const sources = sourcesOf(from.fields, to.fields, `Column ${quoted(path)}`);
    const members = to.fields.map((field) => {
      const source = sources.get(field);
      const value = source ? child(`${sql}.${quoteSparkName(source.name)}`, source, field) : defaultOf(field);
      return `${sparkText(field.name)}, ${value}`;
    });
    return `CASE WHEN ${sql} IS NOT NULL THEN named_struct(${members.join(", ")}) END`;
  }
  const exact = exactly(sql, from, to) ?? refuse(`Storing a ${formatType(from)} in column ${quoted(path)}`, "Cast it.");
  const misfit = [sparkText(`Column ${quoted(path)}: `), shown(sql), sparkText(` does not fit ${formatType(to)}.`)];
  return guarded(sql, exact, raise(...misfit));
}

/** SQL for the same value in another type, or null if that type lacks it. */
function exactly(sql: string, from: Type, to: Type): string | undefined {
  const tryCast = (value: string, type: Type): string => `try_cast(${value} AS ${sparkType(type)})`;
  const where = (fits: string, value = tryCast(sql, to)): string => `CASE WHEN ${fits} THEN ${value} END`;
  if (from.kind === "string") return fromText(sql, to);
  if (from.kind === "uuid") return to.kind === "string" ? sql : undefined;
  if (from.kind === "binary" || from.kind === "fixed") {
    if (to.kind === "uuid")
      return where(`length(${sql}) = 16`, `regexp_replace(lower(hex(${sql})), ${UUID_GROUPS}, '$1-$2-$3-$4-')`);
    return to.kind === "fixed" ? where(`length(${sql}) = ${to.length}`) : to.kind === "binary" ? sql : undefined;
  }
  if (isFloating(from) && isFloating(to))
    return where(`(abs(${tryCast(sql, to)}) = double('inf')) = (abs(${sql}) = double('inf'))`);
  // Between floating point and decimal, a value means the number that its shortest text shows.
  if (from.kind === "decimal" && isFloating(to)) return tryCast(`CAST(${sql} AS STRING)`, to);
  const value = isFloating(from) && to.kind === "decimal" ? tryCast(`CAST(${sql} AS STRING)`, to) : tryCast(sql, to);
  // Spark takes the float 2^63 for the greatest long, which is one less.
  const inRange = isFloating(from) !== isFloating(to) && to.kind !== "decimal" ? ` AND ${sql} < ${2 ** 63}D` : "";
  const isAlike = (isNumeric(from) && isNumeric(to)) || (isTemporal(from) && isTemporal(to));
  return isAlike ? where(`${tryCast(value, from)} = ${sql}${inRange}`, value) : undefined;
}

const UUID_GROUPS = "'^(.{8})(.{4})(.{4})(.{4})'";

/** What a writer stores where it is given no value. */
export function defaultOf(field: Field): string {
  return sparkLiteral(field.type, field.writeDefault ?? null);
}

/** Matches columns from outside to fields by name. One that has no field is an error. */
export function sourcesOf<T extends { name: string }>(from: readonly T[], to: Schema, owner: string): Map<Field, T> {
  const sources = new Map<Field, T>();
  for (const source of from) {
    const target = matchField(to, source.name);
    if (!target)
      throw new InputError(`${owner} does not fit the table. ${unknownColumn(to, source.name)}`, {
        column: source.name,
      });
    if (sources.has(target))
      throw new InputError(`${owner} has column ${quoted(target.name)} twice.`, { column: target.name });
    sources.set(target, source);
  }
  return sources;
}
