// Encodes the chunks that a splice cannot copy.
//
// Invariant: a new chunk has the rows of its planned group, in their old order, so that it lines up with the chunks that
// are copied beside it. DuckDB writes one sorted file for each group, and each is checked to be one row group of that size,
// with the types of the new file.
import { isPrimitive, type Schema } from "../../model/types/types.js";
import type { Footer } from "../../parquet/thrift-footer.js";
import type { StoredChunk } from "../../parquet/joined-chunks.js";
import type { Session } from "../duckdb/engine.js";
import { GROUP_ROWS, ROW_GROUP_BYTES } from "../js-parquet/row-groups.js";
import { plainPath } from "../duckdb/plain-path.js";
import type { RowRange } from "../parquet/fetch-plan.js";
import { FILE, POSITION, selectedRows, unionAll, type Reader } from "../read/file-rows.js";
import { cast, HIDDEN, sqlNames, textLiteral } from "../sql/sql-text.js";
import { allOptional, compressionOptions, WRITTEN, type Written } from "../write/duckdb-writer.js";
import { storedColumns, type Destination } from "../write/written-file.js";
import { columnShapes, footerAt, isStoredAlike } from "./file-shape.js";
import { inShares, type OldFile, type PlannedGroup } from "./plan.js";

/** The new values of the rows that are updated in their places. */
export interface NewValues {
  /** For a FROM clause. It has the columns under their SQL names, `FILE` and `POSITION`. */
  readonly from: string;
  /** `FILE` is an index into these. */
  readonly files: readonly OldFile["file"][];
}

export interface Encoding {
  readonly reader: Reader;
  readonly destination: Destination;
  /** The footer of a new file without its rows. */
  readonly empty: Footer;
  /** Where the files with the new chunks go. */
  readonly folder: string;
  readonly newValues?: NewValues | undefined;
}

/** One statement sorts its rows in memory, so it takes about this many bytes of them. */
const STATEMENT_BYTES = 96 * 2 ** 20;
/** What a value takes there at least, however well a dictionary stored it. */
const VALUE_BYTES = 16;

const [ROW, GROUP] = [`${HIDDEN}row`, `${HIDDEN}group`];

/** For each group, the chunks of each of these columns. */
export async function encodeGroups(
  encoding: Encoding,
  groups: readonly PlannedGroup[],
  columns: Schema,
): Promise<Map<PlannedGroup, StoredChunk[][]>> {
  const encoded = new Map<PlannedGroup, StoredChunk[][]>();
  const weigh = ({ rows, encodedBytes }: PlannedGroup): number => encodedBytes + rows * columns.length * VALUE_BYTES;
  const { session } = encoding.reader;
  const [stored, all] = [storedColumns(encoding.destination.configuration), columnShapes(encoding.empty, "")];
  const wanted = columns.map((field) => all[stored.indexOf(field)]!);
  for await (const share of session.inTurn(inShares(groups, weigh, STATEMENT_BYTES))) {
    const written = await session.rows(await copyStatement(encoding, share, columns), WRITTEN);
    for (const [path, , , , , keys] of written as unknown as Written[]) {
      const group = share[Number(keys![0]![1])]!;
      const footer = await footerAt(path);
      const [only, ...more] = footer.field_4;
      if (encoded.has(group) || more.length > 0 || Number(only?.field_3) !== group.rows) throw misaligned();
      const shapes = columnShapes(footer, path).slice(0, columns.length);
      if (!shapes.every((shape, index) => isStoredAlike(shape, wanted[index]!))) throw misaligned();
      encoded.set(
        group,
        shapes.map(({ leaves }) => leaves.map((leaf) => ({ path, chunk: only!.field_1[leaf]! }))),
      );
    }
  }
  if (encoded.size < groups.length) throw misaligned();
  return encoded;
}

/** Whether the values of text, bytes and nested columns add no more than a full row group's size to any stretch of rows. */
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

const misaligned = (): Error =>
  new Error("A row group was not written with the rows and types that were planned for it.");

async function copyStatement(
  { reader, destination, folder, newValues }: Encoding,
  groups: readonly PlannedGroup[],
  columns: Schema,
): Promise<string> {
  const { schema } = destination.configuration;
  const stretches = groups.flatMap(({ stretches }, group) => stretches.map((stretch) => ({ ...stretch, group })));
  const inputs = [...new Set(stretches.map(({ from }) => from))];
  // Rows are numbered through all the inputs, so that one number gives both a row's group and its place there.
  let total = 0;
  const firsts = new Map(inputs.map(({ file, open }) => [file, (total += open.rows) - open.rows]));
  const numbered = (from: string, files: readonly OldFile["file"][]): string => {
    const first = `CAST([${files.map((file) => firsts.get(file) ?? "NULL").join(", ")}] AS BIGINT[])[${FILE} + 1]`;
    const names = sqlNames(schema);
    const values = columns
      .map((field) => names[schema.indexOf(field)]!)
      .map((name, index) => `${cast(name, columns[index]!.type)} AS ${name}`);
    return `SELECT ${values.join(", ")}, ${first} + ${POSITION} AS ${ROW} FROM ${from}`;
  };

  const selections = inputs.map((from) => ({
    file: from.file,
    mask: from.updated?.union(from.removed) ?? from.removed,
    except: true,
  }));
  const ranges = inputs.map((input): RowRange[] => stretches.filter(({ from }) => from === input));
  const old = await selectedRows(reader, selections, schema, columns, ranges);
  const parts = [numbered(`(${old})`, [...firsts.keys()])];
  if (newValues) parts.push(numbered(newValues.from, newValues.files));

  const spans = stretches
    .map(({ from, start, end, group }) => ({
      start: firsts.get(from.file)! + start,
      end: firsts.get(from.file)! + end,
      group,
    }))
    .sort((a, b) => a.start - b.start);
  const options = [
    "FORMAT parquet, RETURN_STATS, OVERWRITE_OR_IGNORE, FILENAME_PATTERN '{uuid}', HIVE_FILE_PATTERN false",
    `PARTITION_BY (${GROUP}), ORDER_BY (${ROW})`,
    `ROW_GROUP_SIZE ${Math.max(GROUP_ROWS, ...groups.map(({ rows }) => rows))}`,
    ...compressionOptions(destination.settings),
  ];
  const rows = `FROM (SELECT *, ${groupOf(spans)} AS ${GROUP} FROM (${unionAll(parts)})) WHERE ${GROUP} IS NOT NULL`;
  return `COPY (${allOptional(rows, columns.length + 2)}) TO ${textLiteral(await plainPath(folder, reader.session.scratch))} (${options.join(", ")})`;
}

/** SQL for a row's group, by a binary search of ascending spans. Null for a row in none. */
function groupOf(spans: readonly (RowRange & { readonly group: number })[]): string {
  const half = spans.length >> 1;
  const { start, end, group } = spans[half]!;
  if (half === 0) return `CASE WHEN ${ROW} BETWEEN ${start} AND ${end - 1} THEN ${group} END`;
  return `CASE WHEN ${ROW} < ${start} THEN ${groupOf(spans.slice(0, half))} ELSE ${groupOf(spans.slice(half))} END`;
}
