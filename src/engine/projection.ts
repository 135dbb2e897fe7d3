import type { FileLayout } from "../model/definition.js";
import { CorruptTableError, quoted } from "../model/errors.js";
import { formatType, isStoredId, isTimestamp, type Field, type Type } from "../model/types.js";
import type { Value } from "../model/values.js";
import { reportDamage } from "./failures.js";
import type { StoredColumn } from "./footers.js";
import { member, rebuildList, rebuildMap, rebuildStruct } from "./reshape.js";
import { cast, literal, sqlNames, sqlType, textLiteral } from "./sql-text.js";

/**
 * Finds a table's fields in the columns of one file, at any depth, and gives SQL of exactly each field's type.
 * DuckDB can do this itself, but reads nulls without a word from a file that has no field ids.
 */
export class Projection {
  readonly #columns: readonly StoredColumn[];
  readonly #layout: FileLayout;
  readonly #locations: readonly string[];
  readonly #constants: ReadonlyMap<number, string>;
  readonly #hasIds: boolean;

  /** The files at `locations` share these columns. `constants` has SQL, by field id, for the values that come from the partition. */
  constructor(
    columns: readonly StoredColumn[],
    layout: FileLayout,
    locations: readonly string[],
    constants: ReadonlyMap<number, string> = new Map(),
  ) {
    this.#columns = columns;
    this.#layout = layout;
    this.#locations = locations;
    this.#constants = constants;
    this.#hasIds = columns.some((column) => column.id !== undefined);
    if (layout.matchBy === "id" && !this.#hasIds && !layout.nameMapping) {
      throw new CorruptTableError(`${locations[0]} has no field ids, and the table has no name mapping to read it by.`);
    }
  }

  /** The alias list under which the file's columns must be in scope. */
  get aliases(): string {
    return `stored(${this.#columns.map((_, index) => `s${index}`).join(", ")})`;
  }

  column(field: Field): string {
    return this.#find(field, this.#columns, (index) => `s${index}`);
  }

  /** Whether the file stores the field at the end of this path through structs. */
  has(path: readonly Field[]): boolean {
    return locateColumn(path, this.#columns, this.#layout) !== undefined;
  }

  #find(field: Field, siblings: readonly StoredColumn[], sqlAt: (index: number) => string): string {
    const constant = this.#constants.get(field.id);
    if (constant !== undefined) return constant;
    const index = field.type.kind === "void" ? -1 : indexOfColumn(field, siblings, this.#layout);
    if (index >= 0) return this.#convert(sqlAt(index), siblings[index]!, field);
    return literal(field.type, field.initialDefault ?? null);
  }

  #convert(sql: string, stored: StoredColumn, field: Field): string {
    const { type } = field;
    const child = (index: number, of: Field) => (item: string) => this.#convert(item, stored.children[index]!, of);
    if (type.kind === "void") return literal(type, null);
    if (type.kind === "struct" && stored.kind === "struct") {
      const members = type.fields.map((inner) => this.#find(inner, stored.children, (index) => member(sql, index)));
      return rebuildStruct(sql, sqlNames(type.fields), members);
    }
    if (type.kind === "list" && stored.kind === "list") {
      return isPlain(stored.children[0]!, type.element) ? sql : rebuildList(sql, child(0, type.element));
    }
    if (type.kind === "map" && stored.kind === "map" && stored.children.length === 2) {
      const plain = isPlain(stored.children[0]!, type.key) && isPlain(stored.children[1]!, type.value);
      return plain ? sql : rebuildMap(sql, child(0, type.key), child(1, type.value));
    }
    const converted = type.kind === "variant" ? toVariant(sql, stored) : widen(sql, stored, type);
    if (converted !== undefined) return mayFail(stored, type) ? this.#checked(sql, converted, field) : converted;
    throw new CorruptTableError(
      `${this.#locations[0]} holds column ${quoted(field.name)} as ${stored.sqlType || stored.kind}, ` +
        `which cannot be read as ${formatType(type)}.`,
    );
  }

  /** DuckDB's own error for a value that does not convert would name neither the file nor the column. */
  #checked(sql: string, converted: string, { name, type }: Field): string {
    const fault = textLiteral(` holds a value in column ${quoted(name)} that cannot be read as ${formatType(type)}.`);
    const failure = reportDamage(perFile({ kind: "string" }, this.#locations), fault);
    return `CASE WHEN ${sql} IS NOT NULL THEN coalesce(TRY(${converted}), ${failure}) END`;
  }
}

/** Where a field is among the columns of a file or of one of its structs, or -1. */
export function indexOfColumn(
  field: Field,
  siblings: readonly StoredColumn[],
  { matchBy, nameMapping }: Pick<FileLayout, "matchBy" | "nameMapping">,
): number {
  if (matchBy === "id" && isStoredId(field.id)) {
    const names = nameMapping?.get(field.id) ?? [];
    const byId = siblings.findIndex((column) => column.id === field.id);
    return byId >= 0 ? byId : siblings.findIndex((column) => column.id === undefined && names.includes(column.name));
  }
  const exact = siblings.findIndex((column) => column.name === field.physicalName);
  const lower = field.physicalName.toLowerCase();
  return exact >= 0 ? exact : siblings.findIndex((column) => column.name.toLowerCase() === lower);
}

/** The column at the end of a path through structs, and where each step lies among its siblings. */
export function locateColumn(
  [field, ...rest]: readonly Field[],
  siblings: readonly StoredColumn[],
  layout: FileLayout,
): { column: StoredColumn; indexes: number[] } | undefined {
  const index = indexOfColumn(field!, siblings, layout);
  const column = siblings[index];
  if (!column || rest.length === 0) return column && { column, indexes: [index] };
  const inner = column.kind === "struct" ? locateColumn(rest, column.children, layout) : undefined;
  return inner && { column: inner.column, indexes: [index, ...inner.indexes] };
}

const INTEGER_DIGITS: Readonly<Record<string, number>> = { TINYINT: 3, SMALLINT: 5, INTEGER: 10, BIGINT: 19 };

/** Whether some value of the stored type has no place in a type that `widen` takes it to. */
function mayFail({ sqlType: from }: StoredColumn, type: Type): boolean {
  if (from === "BLOB") return type.kind === "string" || type.kind === "uuid";
  if (/^U\w*INT/.test(from)) return true;
  const [stored, wanted] = [from, sqlType(type)].map((name) => {
    const decimal = /^DECIMAL\((\d+),(\d+)\)$/.exec(name);
    return decimal ? Number(decimal[1]) - Number(decimal[2]) : INTEGER_DIGITS[name];
  });
  return stored !== undefined && wanted !== undefined && stored > wanted;
}

function isPlain(stored: StoredColumn, field: Field): boolean {
  return stored.kind === "leaf" && stored.sqlType === sqlType(field.type);
}

/** Early writers stored a variant as a plain struct of its two byte strings. */
function toVariant(sql: string, stored: StoredColumn): string | undefined {
  if (stored.kind === "variant") return sql;
  const [metadata, value] = ["metadata", "value"].map((name) =>
    stored.children.findIndex((part) => part.name === name),
  );
  if (stored.children.length !== 2 || metadata! < 0 || value! < 0) return undefined;
  return `variant_bytes_to_variant(${member(sql, metadata!)} || ${member(sql, value!)})`;
}

/** Only conversions that keep every value: the formats' promotions, and other spellings of one type. */
function widen(sql: string, stored: StoredColumn, type: Type): string | undefined {
  if (stored.kind !== "leaf") return undefined;
  const from = stored.sqlType.replace(" WITH TIME ZONE", "TZ");
  if (from === sqlType(type)) return sql;
  if (from === '"NULL"' || from === "NULL") return literal(type, null);
  const isInteger = /^U?(TINYINT|SMALLINT|INTEGER|BIGINT)$/.test(from);
  const scale = /^DECIMAL\(\d+,(\d+)\)$/.exec(from)?.[1];
  const when = (allowed: boolean): string | undefined => (allowed ? cast(sql, type) : undefined);
  switch (type.kind) {
    case "byte":
    case "short":
    case "int":
    case "long":
      return when(isInteger);
    case "decimal":
      return when(isInteger || Number(scale) <= type.scale);
    case "double":
      return when(from === "FLOAT" || (isInteger && !from.endsWith("BIGINT")));
    case "string":
      return from === "BLOB" ? `decode(${sql})` : when(from === "JSON");
    case "binary":
    case "fixed":
      return from === "VARCHAR" ? `encode(${sql})` : when(from === "UUID");
    case "uuid":
      return when(from === "BLOB");
    case "time":
      // Iceberg's Java writer marks its times as adjusted to UTC.
      return when(from === "TIMETZ");
    default:
      return when(isTimestamp(type) && (from === "DATE" || from.startsWith("TIMESTAMP")));
  }
}

/** SQL for a value that is constant within each of the files that one `read_parquet` reads. */
export function perFile(type: Type, values: readonly (Value | null)[]): string {
  const literals = values.map((value) => literal(type, value));
  if (literals.every((text) => text === literals[0])) return literals[0]!;
  return `[${literals.join(", ")}][CAST(file_index AS BIGINT) + 1]`;
}
