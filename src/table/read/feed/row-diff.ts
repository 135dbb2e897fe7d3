import { deletedRows } from "../../../engine/read/deleted-rows.js";
import type { Session } from "../../../engine/duckdb/engine.js";
import { fileGroups, selectedRows, slicedGroups, unionAll } from "../../../engine/read/file-rows.js";
import type { Slice } from "../../../engine/parquet/sparse-parquet.js";
import { unionOfParts, type QueryPart } from "../../../engine/read/query-parts.js";
import { access, mapVariants } from "../../../engine/sql/reshape.js";
import { cast, HIDDEN, sqlNames } from "../../../engine/sql/sql-text.js";
import { hasVariant, withSortedKeys } from "../../../engine/sql/variants.js";
import { byLocation, type DataFile } from "../../../model/table/data-file.js";
import type { TableConfiguration } from "../../../model/table/configuration.js";
import type { PartitionSpec } from "../../../model/table/partitioning.js";
import type { RowSelection } from "../../../model/table/row-mask.js";
import { parseField } from "../../../model/schema/schema-spec.js";
import { fieldsById } from "../../../model/types/schema.js";
import type { Schema } from "../../../model/types/types.js";
import { CHANGE_TYPE } from "../../run/change-feed.js";
import { readerOf, type TableContext } from "../../shared/context.js";
import type { ScanTask } from "../../run/row-stream.js";

/** One side of a comparison: the live files of a version. */
export interface FileSet {
  readonly configuration: TableConfiguration;
  readonly files: readonly DataFile[];
}

export interface Diff {
  readonly context: TableContext;
  /** The rows of every version are read in this configuration's schema. */
  readonly configuration: TableConfiguration;
  readonly key?: Schema;
  /** The rows that were removed come before those that were added, so that they can be applied by key in order. */
  readonly removalsFirst?: boolean;
  /** The columns that the result must have, by default all. Rows are still compared by all their columns. */
  readonly wanted?: Schema;
}

interface Hints {
  /** False for a file whose deletes are the same in both versions. */
  readonly touches?: (file: DataFile) => boolean;
  /** Every row that differs was updated. */
  readonly isUpdate?: boolean;
}

/** The rows that differ between two versions, with a `_change_type`. Only files that differ are read. */
export async function* diffParts(
  diff: Diff,
  before: FileSet | undefined,
  after: FileSet,
  hints: Hints = {},
): AsyncGenerator<ScanTask> {
  const { gone, came } = await changedRows(diff, before, after, hints);
  const typeName = sqlNames([...diff.configuration.schema, CHANGE_TYPE]).at(-1)!;
  if (gone.length > 0 && came.length > 0) {
    yield (session) => compare(diff, session, gone, came, typeName, hints);
    return;
  }
  for (const part of slicedGroups(diff.context.store, [...gone, ...came])) {
    const type = gone.length > 0 ? "delete" : "insert";
    yield async (session) =>
      `SELECT *, '${type}' AS ${typeName} FROM (${await rowsOf(diff, session, part, diff.configuration.schema, diff.wanted)})`;
  }
}

async function changedRows(
  { context, configuration }: Diff,
  before: FileSet | undefined,
  after: FileSet,
  { touches = () => true }: Hints,
): Promise<{ gone: RowSelection[]; came: RowSelection[] }> {
  const [old, now] = [before?.files ?? [], after.files];
  const [oldAt, nowAt] = [byLocation(old), byLocation(now)];
  const differs = ({ location }: DataFile): boolean => {
    const [was, is] = [oldAt.get(location), nowAt.get(location)];
    return !was || !is || (was.deletes.length + is.deletes.length > 0 && touches(was));
  };
  const liveRowsIn = async (
    state: FileSet | undefined,
    files: readonly DataFile[],
  ): Promise<Map<string, RowSelection>> => {
    const found = new Map<string, RowSelection>();
    for (const group of fileGroups(context.store, files.filter(differs))) {
      const masks = await context.runtime.engine.withSession(undefined, (session) =>
        deletedRows(readerOf(context, session, state!.configuration), group),
      );
      inSchemaOf(configuration, state!.configuration, group).forEach((file, index) =>
        found.set(file.location, { file, mask: masks[index]!, except: true }),
      );
    }
    return found;
  };
  const [was, is] = [await liveRowsIn(before, old), await liveRowsIn(after, now)];
  const liveOnlyIn = (one: typeof was, other: typeof was): RowSelection[] =>
    [...one.values()].flatMap((live) => {
      const deletedThere = other.get(live.file.location)?.mask;
      if (!deletedThere) return live;
      const mask = deletedThere.union(live.mask).difference(live.mask);
      return mask.count > 0 ? { file: live.file, mask, except: false } : [];
    });
  return { gone: liveOnlyIn(was, is), came: liveOnlyIn(is, was) };
}

const [SIGN, ROW_ID] = [`${HIDDEN}sign`, `${HIDDEN}row_id`];

/**
 * A query that compares the removed rows with the added ones. A row that was only copied to another file cancels out.
 */
async function compare(
  diff: Diff,
  session: Session,
  gone: readonly RowSelection[],
  came: readonly RowSelection[],
  typeName: string,
  { isUpdate }: Hints,
): Promise<string> {
  const { schema, layout } = diff.configuration;
  const read = layout.lineage ? [...schema, layout.lineage.rowId] : schema;
  const names = sqlNames(schema).join(", ");
  const typed = sqlNames(schema).map((name, index) => `${cast(name, schema[index]!.type)} AS ${name}`);
  const columns = [...read, parseField("sign", "int")];
  const signName = sqlNames(columns).at(-1)!;
  const partsOf = (selections: readonly RowSelection[], sign: number): QueryPart[] =>
    slicedGroups(diff.context.store, selections).map(
      (part) => async (session) => `SELECT *, ${sign} AS ${signName} FROM (${await rowsOf(diff, session, part, read)})`,
    );
  const parts = [...partsOf(gone, -1), ...partsOf(came, 1)];
  const rows = unionAll(await unionOfParts(session, parts, columns));
  const rowId = sqlNames(read)[schema.length] ?? "NULL";
  const sides = `SELECT ${typed.join(", ")}, ${signName} AS ${SIGN}, ${rowId} AS ${ROW_ID} FROM (${rows})`;
  const id = `CASE WHEN sum(${SIGN}) > 0 THEN arg_max(${ROW_ID}, ${SIGN}) ELSE arg_min(${ROW_ID}, ${SIGN}) END`;
  // To DuckDB, variants such as 1 and 1.0 are equal, so their text is compared too.
  const texts = sqlNames(schema).flatMap((name, index) => {
    const { type } = schema[index]!;
    return hasVariant(type) ? mapVariants(name, type, (variant) => `CAST(${withSortedKeys(variant)} AS JSON)`) : [];
  });
  const counted = `SELECT ${names}, CAST(sum(${SIGN}) AS BIGINT) AS ${SIGN}, ${id} AS ${ROW_ID} FROM (${sides}) GROUP BY ${[names, ...texts].join(", ")}`;
  const key = diff.key?.map((field) => access(schema, [field])) ?? (layout.lineage ? [ROW_ID] : []);
  const over = `OVER (PARTITION BY ${key.join(", ")})`;
  const hasPair = `${key.map((column) => `${column} IS NOT NULL`).join(" AND ")} AND sum(abs(${SIGN})) ${over} = 2 AND sum(${SIGN}) ${over} = 0`;
  const isPaired = isUpdate ? "true" : key.length > 0 ? hasPair : "false";
  const type = `CASE WHEN ${isPaired} THEN if(${SIGN} < 0, 'update_preimage', 'update_postimage') ELSE if(${SIGN} < 0, 'delete', 'insert') END`;
  const told = `SELECT ${names}, ${SIGN}, ${type} AS ${typeName} FROM (SELECT * FROM (${counted}) WHERE ${SIGN} != 0)`;
  const order = diff.removalsFirst ? ` ORDER BY ${SIGN} > 0` : "";
  return `SELECT ${names}, ${typeName}, unnest(range(abs(${SIGN}))) AS ${HIDDEN}copy FROM (${told})${order}`;
}

function rowsOf(
  { context, configuration }: Diff,
  session: Session,
  { group, slice }: { readonly group: readonly RowSelection[]; readonly slice?: Slice },
  schema: Schema,
  wanted?: Schema,
): Promise<string> {
  return selectedRows({ ...readerOf(context, session, configuration), slice }, group, schema, wanted);
}

/**
 * Adapts files of one configuration to be read in another. If columns are matched by name, each schema has made up its
 * own field ids, so the partition spec's ids must be translated.
 */
export function inSchemaOf(
  target: TableConfiguration,
  own: TableConfiguration,
  files: readonly DataFile[],
): readonly DataFile[] {
  if (own === target || own.layout.matchBy === "id") return files;
  const specs = new Map<PartitionSpec, PartitionSpec>();
  const translate = (spec: PartitionSpec): PartitionSpec => ({
    id: spec.id,
    fields: spec.fields.map((field) => {
      const name = fieldsById(own.schema).get(field.sourceId)?.field.physicalName;
      return { ...field, sourceId: target.schema.find((column) => column.physicalName === name)?.id ?? NaN };
    }),
  });
  return files.map(({ location, size, rows, decode, spec, partition, deletes, lineage }) => {
    if (!specs.has(spec)) specs.set(spec, translate(spec));
    const statistics = () => ({});
    return { location, size, rows, decode, spec: specs.get(spec)!, partition, deletes, lineage, statistics };
  });
}
