// `t.history`, `t.files` and the like. Five of these tables exist in both formats, with columns of Varve's own. On Iceberg,
// Spark's dialect gets Iceberg's tables in their place, and the default dialect can name Iceberg's other columns too.
import { METADATA_TABLES, type MetadataTable, type MetadataTableName } from "../../formats/inspection.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import { parseSchema } from "../../model/schema/schema-spec.js";
import { assignIds, findField } from "../../model/types/schema.js";
import type { PrimitiveType, Schema, Type } from "../../model/types/types.js";
import { tupleKey, type Batch, type Datum, type Value } from "../../model/types/values.js";
import { formatValue } from "../../model/values/value-text.js";
import { viewOf } from "../../table/read/scan.js";
import type { ScanTasks } from "../../table/run/row-stream.js";
import { withTableName } from "../../table/shared/context.js";
import type { Table } from "../../table/table.js";
import { UnsupportedError } from "../../util/errors.js";
import { batchOf, batchRows } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { COMMON_TABLES, type CommonTable } from "./common-metadata.js";

export function metadataTableOf(part: string): MetadataTableName | undefined {
  const name = part.toLowerCase();
  return Object.hasOwn(METADATA_TABLES, name) ? (name as MetadataTableName) : undefined;
}

interface MetadataInput {
  readonly columns: Schema;
  readonly hidden: Schema;
  read(predicate: unknown, used: Schema): Promise<ScanTasks>;
}

export async function openMetadata(
  scope: Scope,
  table: Table,
  name: MetadataTableName,
  past: TableSnapshot | undefined,
): Promise<MetadataInput> {
  const { format } = table.context;
  const inspection = await format.inspection?.();
  const state = inspection && (past ?? (await scope.snapshot(table)));
  const own = state && inspection.table(name, state, !scope.isSpark);
  const common = own && scope.isSpark ? undefined : COMMON_TABLES[name];
  if (!own && !common) {
    const names = Object.keys(COMMON_TABLES).filter((it) => it !== "refs");
    throw new UnsupportedError(
      `The metadata table ${name} is Iceberg's. A ${format.name} table has ${names.join(", ")}.`,
    );
  }
  const shown = common ? parseSchema(common.columns) : own!.columns;
  const all = assignIds([...shown, ...(own?.columns ?? []).filter((field) => !findField(shown, field.name))]);
  const view = async () => (past ? viewOf(past) : scope.view(table));
  return {
    columns: all.slice(0, shown.length),
    hidden: all.slice(shown.length),
    read: (_, used) =>
      withTableName(table.location, async () => {
        const wanted = used.length > 0 ? used : all.slice(0, 1);
        const names = wanted.map((field) => field.name);
        if (!common) return batchRows(wanted, await own!.read(names));
        return batchRows(
          wanted,
          await joined(names, shown, batchOf(shown, await common.rows(table, view)), common.keys, own),
        );
      }),
  };
}

/**
 * Selects the named columns of `rows`. A column that they lack is taken from the matching row of the format's own
 * table.
 */
async function joined(
  names: readonly string[],
  schema: Schema,
  rows: Batch,
  keys: CommonTable["keys"],
  own: MetadataTable | undefined,
): Promise<Batch> {
  const columns = new Map(schema.map(({ name }, index) => [name, rows.columns[index]!]));
  const lacking = names.filter((name) => !columns.has(name));
  if (own && lacking.length > 0) {
    // A table that was never partitioned has no column for that, and only one partition.
    const pairs = Object.entries(keys).filter(([, name]) => findField(own.columns, name));
    const theirs = await own.read([...lacking, ...pairs.map(([, name]) => name)]);
    const keyOf = (side: 0 | 1, row: number): string =>
      tupleKey(
        pairs.map((pair, index) =>
          side === 0
            ? comparable(findField(schema, pair[0])!.type, columns.get(pair[0])![row]!)
            : comparable(findField(own.columns, pair[1])!.type, theirs.columns[lacking.length + index]![row]!),
        ),
      );
    const positions = new Map(Array.from({ length: theirs.length }, (_, row) => [keyOf(1, row), row]));
    const matchingRows = Array.from({ length: rows.length }, (_, row) => positions.get(keyOf(0, row)) ?? -1);
    lacking.forEach((name, index) =>
      columns.set(
        name,
        matchingRows.map((row) => theirs.columns[index]![row] ?? null),
      ),
    );
  }
  return { length: rows.length, columns: names.map((name) => columns.get(name)!) };
}

/**
 * A value in a form that can be compared across the two tables: a partition is a map of strings in Varve's, and a
 * struct in Iceberg's.
 */
function comparable(type: Type, value: Datum): Datum {
  if (type.kind !== "map" && type.kind !== "struct") return value;
  const items = value as readonly Datum[];
  const entries =
    type.kind === "map"
      ? (items as readonly (readonly Datum[])[])
      : type.fields.map((field, index) => [
          field.name,
          items[index] === null ? null : formatValue(field.type as PrimitiveType, items[index] as Value),
        ]);
  return entries
    .filter(([, text]) => text !== null)
    .map(tupleKey)
    .sort();
}
