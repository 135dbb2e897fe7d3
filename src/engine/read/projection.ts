import type { FileLayout } from "../../model/table/configuration.js";
import { CorruptFileError, quoted } from "../../util/errors.js";
import { dottedName } from "../../model/types/schema.js";
import { quoteName } from "../../util/sql-fragment.js";
import {
  formatType,
  isPrimitive,
  type Field,
  type PrimitiveType,
  type Schema,
  type Type,
} from "../../model/types/types.js";
import type { Value } from "../../model/types/values.js";
import { constantPart, converted, followedBy, listConversion, mapConversion, member } from "../sql/conversion.js";
import { memberPart, plainConversion, structConversion, type Conversion } from "../sql/conversion.js";
import { reportCorruption } from "../sql/failures.js";
import { tagOf } from "../sql/places.js";
import type { StoredColumn } from "../parquet/footer/column-tree.js";
import { columnName } from "../parquet/exact-scan.js";
import { leafValue, failIfLost, INVALID_KEYS, withKeyCheck } from "../parquet/leaf-values.js";
import { candidatesFor, locateColumn } from "../parquet/footer/match-columns.js";
import { promotion } from "../parquet/promotions.js";
import { restoreVariant } from "../parquet/footer/stored-variants.js";
import { literal, sqlNames, sqlType, textLiteral } from "../sql/sql-text.js";

/**
 * Finds a table's fields in the columns of one file, at any depth, and gives SQL of exactly each field's type. DuckDB
 * can do this itself, but it silently reads nulls from a file that has no field ids.
 */
export class Projection {
  /** Whether any SQL given so far can fail, on a value that does not fit its column's type. */
  mayFail = false;
  readonly #columns: readonly StoredColumn[];
  readonly #schema: Schema;
  readonly #layout: FileLayout;
  readonly #locations: readonly string[];
  readonly #constants: ReadonlyMap<number, string>;

  /** The files at `locations` share these columns. `constants` has SQL, by field id, for the values that come from the partition. */
  constructor(
    columns: readonly StoredColumn[],
    schema: Schema,
    layout: FileLayout,
    locations: readonly string[],
    constants: ReadonlyMap<number, string>,
  ) {
    this.#columns = columns;
    this.#schema = schema;
    this.#layout = layout;
    this.#locations = locations;
    this.#constants = constants;
    if (layout.matchBy === "id" && !layout.nameMapping && columns.every(({ id }) => id === undefined))
      throw this.#corruption("has no field ids, and the table has no name mapping to read it by");
  }

  column(field: Field): string {
    const found = this.#find([field], this.#schema, this.#columns);
    return typeof found === "string" ? found : converted(columnName(found.index), found.conversion);
  }

  /** Whether the file stores the field at the end of this path through structs. */
  has(path: readonly Field[]): boolean {
    return locateColumn(path, this.#schema, this.#columns, this.#layout) !== undefined;
  }

  /** Where the field at the end of the path is stored and how it is converted, or else SQL for its constant value. */
  #find(
    path: readonly Field[],
    fields: readonly Field[],
    columns: readonly StoredColumn[],
  ): string | { index: number; conversion: Conversion | undefined } {
    const field = path.at(-1)!;
    const constant = this.#constants.get(field.id);
    if (constant !== undefined) return constant;
    const [index, rival] = field.type.kind === "void" ? [] : candidatesFor(field, fields, columns, this.#layout);
    if (index === undefined) return literal(field.type, field.initialDefault ?? null);
    if (rival !== undefined)
      throw this.#corruption(`does not show which of its columns is ${quoted(dottedName(path))}`, path);
    return { index, conversion: this.#convert(columns[index]!, path) };
  }

  /** Undefined if the stored value can be passed on as it is. */
  #convert(stored: StoredColumn, path: readonly Field[]): Conversion | undefined {
    const { type } = path.at(-1)!;
    const name = (): string => quoted(dottedName(path));
    const child = (index: number, field: Field) => this.#convert(stored.children[index]!, [...path, field]);
    if (type.kind === "void" || stored.leaf?.type.kind === "void") return plainConversion(() => literal(type, null));
    if (stored.fault) throw this.#corruption(`holds column ${name()}, which cannot be read: ${stored.fault}`, path);
    if (type.kind === "struct" && stored.kind === "struct") return this.#struct(stored, type.fields, path);
    if (type.kind === "list" && stored.kind === "list") return listConversion(child(0, type.element));
    if (type.kind === "map" && stored.kind === "map") {
      const conversion = mapConversion(child(0, type.key), child(1, type.value));
      if (!conversion && !stored.children[0]!.optional) return undefined;
      const failure = this.#failure(path, INVALID_KEYS);
      return followedBy(conversion, (result, map) => withKeyCheck(stored, map, result, failure));
    }
    if (type.kind === "variant" && stored.kind === "variant") return restoreVariant(stored);
    const conversion =
      type.kind === "variant" ? toVariant(stored) : isPrimitive(type) && this.#leaf(stored, type, path);
    if (conversion !== false) return conversion;
    const held = stored.leaf ? formatType(stored.leaf.type) : stored.kind;
    throw this.#corruption(`holds column ${name()} as ${held}, which cannot be read as ${formatType(type)}`, path);
  }

  #struct({ children }: StoredColumn, fields: readonly Field[], path: readonly Field[]): Conversion | undefined {
    const names = sqlNames(fields);
    const members = fields.map((field) => this.#find([...path, field], fields, children));
    const isSame = members.every(
      (found, place) =>
        typeof found !== "string" &&
        found.index === place &&
        !found.conversion &&
        names[place] === quoteName(children[place]!.name),
    );
    if (isSame && children.length === fields.length) return undefined;
    return structConversion(
      names,
      members.map((found) =>
        typeof found === "string" ? constantPart(found) : memberPart(found.index, found.conversion),
      ),
    );
  }

  /** Returns false if the stored type cannot be read as the field's type. */
  #leaf({ leaf }: StoredColumn, type: PrimitiveType, path: readonly Field[]): Conversion | undefined | false {
    if (!leaf) return false;
    const { sqlType: from, decode, fault } = leafValue(leaf);
    const isText = from === "VARCHAR" && (leaf.type.kind !== "string" || leaf.decoding?.from === "interval");
    const isSame = from === sqlType(type) && !isText;
    const promoted = isSame ? undefined : promotion(leaf, from, type);
    if (!isSame && !promoted) return false;
    if (!promoted && !decode) return undefined;
    const result = (sql: string): string => (promoted?.convert ?? String)(decode?.(sql) ?? sql);
    if (!promoted?.mayFail && fault === undefined) return plainConversion(result);
    const failure = this.#failure(path, promoted?.mayFail ? undefined : fault);
    return plainConversion((sql) => failIfLost(sql, result(sql), failure));
  }

  /** DuckDB's own error for a value that does not convert would name neither the file nor the column. */
  #failure(path: readonly Field[], reason: string | undefined): string {
    this.mayFail = true;
    const what = `a value in column ${quoted(dottedName(path))} that cannot be read as ${formatType(path.at(-1)!.type)}`;
    const file = perFile({ kind: "string" }, this.#locations);
    const place = tagOf("file", file, { column: dottedName(path) });
    return reportCorruption(file, textLiteral(` holds ${what}${reason ? `: ${reason}` : ""}.`), place);
  }

  #corruption(complaint: string, path?: readonly Field[]): CorruptFileError {
    return new CorruptFileError(this.#locations[0]!, `${this.#locations[0]} ${complaint}.`, {
      column: path && dottedName(path),
    });
  }
}

/** Early writers stored a variant as a plain struct of its two byte strings. */
function toVariant({ children }: StoredColumn): Conversion | false {
  const [metadata, value] = ["metadata", "value"].map((name) => children.findIndex((part) => part.name === name));
  if (children.length !== 2 || metadata! < 0 || value! < 0) return false;
  return plainConversion((sql) => `variant_bytes_to_variant(${member(sql, metadata!)} || ${member(sql, value!)})`);
}

/** SQL for a value that is constant within each of the files that one `read_parquet` reads. */
export function perFile(type: Type, values: readonly (Value | null)[]): string {
  const literals = values.map((value) => literal(type, value));
  if (literals.every((text) => text === literals[0])) return literals[0]!;
  return `[${literals.join(", ")}][CAST(file_index AS BIGINT) + 1]`;
}
