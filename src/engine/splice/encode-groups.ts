// Encodes the chunks that a splice cannot copy.
//
// Invariant: a new chunk has the rows of its planned group, and has them in their old order if chunks are copied beside it.
// DuckDB writes one file for each group, and each is checked to be one row group of that size, with the types of the new file.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import pLimit from "p-limit";
import { isPrimitive, type Schema } from "../../model/types/types.js";
import type { Footer } from "../../parquet/thrift-footer.js";
import type { StoredChunk } from "../../parquet/joined-chunks.js";
import { forwardAbort } from "../../util/abort.js";
import type { Session } from "../duckdb/engine.js";
import { GROUP_ROWS, ROW_GROUP_BYTES } from "../js-parquet/row-groups.js";
import { plainPath } from "../duckdb/plain-path.js";
import { FILE, POSITION, storedRows, unionAll, type Reader } from "../read/file-rows.js";
import { inMasks } from "../read/masks.js";
import { cast, sqlNameIn, sqlNames, textLiteral } from "../sql/sql-text.js";
import { allOptional, compressionOptions } from "../write/duckdb-writer.js";
import { storedColumns, type Destination } from "../write/written-file.js";
import { columnShapes, footerAt, isStoredAlike } from "./file-shape.js";
import type { OldFile, PlannedGroup } from "./plan.js";

/** The new values of the rows that are updated in their places. */
export interface NewValues {
  /** For a FROM clause in any session. It has the columns under their SQL names, `FILE` and `POSITION`. */
  readonly from: string;
  /** `FILE` is an index into these. */
  readonly files: readonly OldFile["file"][];
}

export interface Encoding {
  readonly reader: Reader;
  readonly destination: Destination;
  /** The footer of a new file without its rows. */
  readonly empty: Footer;
  /** The columns of a group that encodes only what has changed. */
  readonly changed: Schema;
  /** Where the files with the new chunks go. */
  readonly folder: string;
  readonly newValues?: NewValues | undefined;
}

/** The chunks of each column of a group that was encoded, by field id. */
export type Encoded = ReadonlyMap<number, readonly StoredChunk[]>;

/**
 * How many groups are encoded at once. DuckDB encodes a row group on one thread, and by default the thread pool has
 * slots for this many statements.
 */
const AT_ONCE = 2;

/** Yields the groups in order. Later ones are encoded while the caller copies the chunks of earlier ones. */
export async function* encodeGroups(
  encoding: Encoding,
  groups: readonly PlannedGroup[],
): AsyncGenerator<[PlannedGroup, Encoded]> {
  const { engine, signal } = encoding.reader.session;
  const [limit, stop] = [pLimit(AT_ONCE), new AbortController()];
  const stopForwarding = forwardAbort(signal, stop);
  const pending = groups.map(async (group): Promise<Encoded> => {
    if (group.encodes === "none") return new Map();
    return limit(() => engine.withSession(stop.signal, (session) => encodeGroup(encoding, session, group)));
  });
  const settled = Promise.allSettled(pending);
  try {
    for (const [index, group] of groups.entries()) yield [group, await pending[index]!];
  } finally {
    stopForwarding();
    stop.abort();
    await settled;
  }
}

async function encodeGroup(encoding: Encoding, session: Session, group: PlannedGroup): Promise<Encoded> {
  const { destination, empty, changed, folder } = encoding;
  const stored = storedColumns(destination.configuration);
  const columns = group.encodes === "all" ? stored : changed;
  const path = join(await plainPath(folder, session.scratch), `${randomUUID()}.parquet`);
  const options = [`ROW_GROUP_SIZE ${Math.max(GROUP_ROWS, group.rows)}`, ...compressionOptions(destination.settings)];
  const rows = await rowsOf(encoding, session, group, columns);
  await session.run(`COPY (${rows}) TO ${textLiteral(path)} (FORMAT parquet, ${options.join(", ")})`);

  const footer = await footerAt(path);
  const [only, ...more] = footer.field_4;
  const [shapes, wanted] = [columnShapes(footer, path), columnShapes(empty, "")];
  const isAlike = columns.every((field, index) => isStoredAlike(shapes[index]!, wanted[stored.indexOf(field)]!));
  if (!only || more.length > 0 || Number(only.field_3) !== group.rows || !isAlike)
    throw new Error("A row group was not written with the rows and types that were planned for it.");
  return new Map(
    columns.map(({ id }, index) => [id, shapes[index]!.leaves.map((leaf) => ({ path, chunk: only.field_1[leaf]! }))]),
  );
}

/** A query for these columns of a group's rows. Sorting takes as long as encoding, so it is left out where it may be. */
async function rowsOf(
  { reader, destination, newValues }: Encoding,
  session: Session,
  { ranges, encodes }: PlannedGroup,
  columns: Schema,
): Promise<string> {
  const { schema } = destination.configuration;
  const inputs = [...new Set(ranges.map(({ from }) => from))];
  const masked = (maskOf: (input: OldFile) => OldFile["removed"]): Promise<string> =>
    inMasks(session, inputs.map(maskOf), FILE, POSITION);
  const old = await storedRows(
    { ...reader, session },
    inputs.map(({ file }) => file),
    schema,
    columns,
    {
      opened: inputs.map(({ open }) => open),
      ranges: inputs.map((input) => ranges.filter(({ from }) => from === input)),
      keeps: async () => `NOT ${await masked(({ removed, updated }) => updated?.union(removed) ?? removed)}`,
    },
  );
  const names = columns.map((field) => sqlNameIn(schema, field));
  const select = `SELECT ${names.map((name, index) => `${cast(name, columns[index]!.type)} AS ${name}`).join(", ")}`;
  const kept = `(FROM (${old}) WHERE NOT ${await masked(({ removed }) => removed)})`;
  // Only a compaction joins several ranges, and it has no new values.
  const { from, start, end } = ranges[0]!;
  const updated =
    newValues &&
    `(FROM ${newValues.from} WHERE ${FILE} = ${newValues.files.indexOf(from.file)} AND ${POSITION} BETWEEN ${start} AND ${end - 1})`;
  const sources = updated ? [`${kept} ANTI JOIN ${updated} USING (${POSITION})`, updated] : [kept];
  const rows = unionAll(sources.map((source) => `${select}, ${POSITION} FROM ${source}`));
  const order = encodes === "changed" || destination.settings.sortOrder?.length ? ` ORDER BY ${POSITION}` : "";
  return `SELECT ${names.join(", ")} FROM (${allOptional(rows, columns.length + 1)})${order}`;
}

/**
 * Whether the new values keep the row groups small enough. In each range of `GROUP_ROWS` rows, the new text, binary and
 * nested values may take at most `ROW_GROUP_BYTES`.
 */
export async function fitInGroups(
  session: Session,
  { from }: NewValues,
  schema: Schema,
  columns: Schema,
): Promise<boolean> {
  const names = sqlNames(schema);
  const sizes = columns
    .filter(({ type }) => !isPrimitive(type) || type.kind === "string" || type.kind === "binary")
    .map((field) => `coalesce(strlen(CAST(${names[schema.indexOf(field)]} AS VARCHAR)), 0)`);
  if (sizes.length === 0) return true;
  const overflowing = await session.json(
    `SELECT 1 FROM ${from} GROUP BY ${FILE}, ${POSITION} // ${GROUP_ROWS} HAVING sum(list_sum([${sizes.join(", ")}])) > ${ROW_GROUP_BYTES} LIMIT 1`,
  );
  return overflowing.length === 0;
}
