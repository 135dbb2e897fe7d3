import { inGroups } from "../../../engine/read/file-rows.js";
import { openFiles } from "../../../engine/parquet/local-files.js";
import type { StoredColumn } from "../../../engine/parquet/footer/column-tree.js";
import { isInt96 } from "../../../engine/parquet/int96-profile.js";
import type { Leaf } from "../../../engine/parquet/footer/leaf-types.js";
import { indexOfColumn, type Matching } from "../../../engine/parquet/footer/match-columns.js";
import { sqlType } from "../../../engine/sql/sql-text.js";
import { pairFields, refusal, REWRITE } from "../../../formats/mirror-translation.js";
import type { FileSchema, OwnerFiles } from "../../../formats/mirror.js";
import type { DataFile } from "../../../model/table/data-file.js";
import type { TableConfiguration } from "../../../model/table/configuration.js";
import { quoted } from "../../../util/errors.js";
import { dottedName, walkFields } from "../../../model/types/schema.js";
import {
  childrenOf,
  formatType,
  isPrimitive,
  type Field,
  type PrimitiveField,
  type Schema,
  type Type,
} from "../../../model/types/types.js";
import type { WorkOptions } from "../../shared/options.js";
import type { TableContext } from "../../shared/context.js";

/** A `FileSchema` with all its files, and the engine's full account of their columns. */
interface FileGroup extends FileSchema {
  readonly files: DataFile[];
  readonly stored: ReadonlyMap<number, StoredColumn>;
}

export async function readOwnerFiles(
  { runtime, store }: TableContext,
  { schema, layout }: TableConfiguration,
  files: readonly DataFile[],
  { signal, onProgress }: WorkOptions,
): Promise<OwnerFiles> {
  const other = files.find(({ decode }) => decode);
  if (other) throw refusal(`${other.location} is not a Parquet file`, "Optimize the table, and convert then.");
  const shapes = new Map<string, FileGroup>();
  let done = 0;
  for (const group of inGroups(files)) {
    const opened = await runtime.engine.withSession(signal, (session) => openFiles(session, store, group));
    const footers = opened.map(({ columns }) => columns);
    onProgress?.({ phase: "scanning", fraction: (done += group.length) / files.length });
    const texts = new Map(Array.from(new Set(footers), (columns) => [columns, JSON.stringify(columns)]));
    group.forEach((file, index) => {
      const columns = footers[index]!;
      const key = `${file.spec.id} ${texts.get(columns)}`;
      if (shapes.get(key)?.files.push(file)) return;
      shapes.set(key, fileGroup(file, columns, storedFields(schema, columns, layout)));
    });
  }
  const groups = [...shapes.values()];
  return {
    files,
    shapes: groups,
    checkStoredTypes: (carried, partitioned) => checkStoredTypes(carried, partitioned, groups),
  };
}

function fileGroup(file: DataFile, columns: readonly StoredColumn[], stored: FileGroup["stored"]): FileGroup {
  return {
    files: [file],
    file,
    hasIds: columns.some(({ id }) => id !== undefined),
    stored,
    misreadColumn(owner, mirror, partitioned, matching) {
      const taken = storedFields(mirror, columns, matching);
      const pair = pairFields(owner, mirror).find(
        ({ field, twin }) => !partitioned.includes(field.id) && stored.get(field.id) !== taken.get(twin.id),
      );
      return pair && quoted(dottedName(pair.path));
    },
  };
}

/** The column that a reader takes for each field, by the field's id. */
function storedFields(schema: Schema, columns: readonly StoredColumn[], matching: Matching): Map<number, StoredColumn> {
  const found = new Map<number, StoredColumn>();
  const visit = (field: Field, column: StoredColumn | undefined): void => {
    if (!column) return;
    found.set(field.id, column);
    childrenOf(field.type).forEach((child, place, children) => {
      const index = field.type.kind === "struct" ? indexOfColumn(child, children, column.children, matching) : place;
      visit(child, column.children[index]);
    });
  };
  for (const field of schema) visit(field, columns[indexOfColumn(field, schema, columns, matching)]);
  return found;
}

function checkStoredTypes(
  schema: Schema,
  partitioned: readonly number[],
  shapes: readonly FileGroup[],
): Map<number, Type[]> {
  const widened = new Map<number, Type[]>();
  for (const { file, files, stored } of shapes) {
    for (const { field, path } of walkFields(schema)) {
      const column = stored.get(field.id);
      if (!column || !isPrimitive(field.type) || partitioned.includes(field.id)) continue;
      const { leaf } = column;
      if (leaf?.legacyZone !== undefined && !isInt96(column)) {
        throw refusal(
          `${file.location} may hold old dates of column ${quoted(dottedName(path))} in Spark's legacy calendar, ` +
            "which the other format's readers would misread",
          REWRITE,
        );
      }
      const from = leaf ? heldAs(leaf) : "";
      if (from === sqlType(field.type)) continue;
      if (from === "TIMESTAMP" && field.type.kind === "timestamptz") {
        for (const each of files) checkInt96(each, field as PrimitiveField, dottedName(path));
        continue;
      }
      const narrower = narrowerType(from, field.type);
      if (narrower) {
        const others = (widened.get(field.id) ?? []).filter((type) => sqlType(type) !== from);
        widened.set(field.id, [...others, narrower]);
        continue;
      }
      throw refusal(
        `${file.location} holds the ${formatType(field.type)} column ${quoted(dottedName(path))} as ` +
          `${from || column.kind}, ` +
          "which the other format's readers would misread or refuse",
        REWRITE,
      );
    }
  }
  return widened;
}

/**
 * The DuckDB name of the type that other readers see. Varve itself reads some columns as another type, but only because
 * of their statistics.
 */
function heldAs({ type, sqlType: delivered, decoding }: Leaf): string {
  return decoding?.from === "timestamp-millis" ? sqlType(type) : delivered;
}

/** Before 1900 Spark may have used the Julian calendar, and after 2261 readers that count nanoseconds overflow. */
const INT96_RANGE = [1900, 2262].map((year) => BigInt(Date.UTC(year, 0)) * 1000n);

/**
 * Refuses INT96 values outside the safe range. By default Spark writes instants as INT96, which a footer shows as
 * timestamps without a zone.
 */
function checkInt96(file: DataFile, field: PrimitiveField, column: string): void {
  const { lower, upper, mayHaveValue } = file.statistics(field);
  const isSafe = (bound: unknown) => typeof bound === "bigint" && bound >= INT96_RANGE[0]! && bound < INT96_RANGE[1]!;
  if (mayHaveValue === false || (isSafe(lower) && isSafe(upper))) return;
  throw refusal(
    `${file.location} holds column ${quoted(column)} as INT96, which readers agree on only for the years 1900 to ` +
      "2261, and its statistics do not show that it keeps to them",
    REWRITE,
  );
}

const INTEGERS: readonly Type[] = [{ kind: "byte" }, { kind: "short" }, { kind: "int" }, { kind: "long" }];

/** The type that DuckDB calls `from`, if both formats promote it to `to`. */
function narrowerType(from: string, to: Type): Type | undefined {
  if (to.kind === "double") return from === "FLOAT" ? { kind: "float" } : undefined;
  if (to.kind === "decimal") {
    const [, precision, scale] = /^DECIMAL\((\d+),(\d+)\)$/.exec(from)?.map(Number) ?? [];
    return scale === to.scale && precision! <= to.precision ? { ...to, precision: precision! } : undefined;
  }
  const rank = INTEGERS.findIndex(({ kind }) => kind === to.kind);
  return INTEGERS.find((type, index) => index < rank && sqlType(type) === from);
}
