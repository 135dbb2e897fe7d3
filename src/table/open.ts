import { PROVIDERS } from "../formats/providers.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import { parseExpectedSchema, type SchemaSpec } from "../model/schema/schema-spec.js";
import { CorruptTableError, InputError } from "../util/errors.js";
import { isHttps } from "../storage/location.js";
import { checkKeys } from "../util/known-keys.js";
import type { CheckOptions, CheckResult } from "./read/check.js";
import { runCall, type TableContext } from "./shared/context.js";
import { requireSchema } from "./expected-schema.js";
import { findInCatalog, resolveTable } from "./locate/in-catalog.js";
import { findTable, TABLE_KEYS } from "./locate/locate.js";
import { WORK_KEYS, type SignalOptions, type TableOptions } from "./shared/options.js";
import type { OpenedTable } from "./opened-table.js";
import type { Infers } from "./shared/row-checks.js";
import { Table } from "./table.js";

/** The options of a table handle, and the columns that the program expects. */
export interface OpenTableOptions extends TableOptions, SignalOptions {
  /**
   * The table is checked against this schema when it is opened, and the type of its rows follows from it.
   *
   * The table may order its columns differently, have further columns that a row can leave out, or have a wider type
   * that gives the same JavaScript values. It may not lack a column, or allow null where the schema says `not null`.
   */
  readonly schema?: SchemaSpec;
}

/**
 * Opens the Delta or Iceberg table in a folder, or the Iceberg table that a metadata file describes. With `catalog`, it
 * opens the table of this name. Without a `schema`, `Row` is the type that you declare for its rows: it is not checked.
 */
export function openTable<Row = Record<string, unknown>, Input = Row, const Spec = unknown, const Modes = unknown>(
  location: string | URL,
  options?: OpenTableOptions | Infers<Spec, { schema: Spec }> | Infers<Modes>,
): Promise<OpenedTable<Row, Input, Spec, Modes>>;
export async function openTable(location: string | URL, options: OpenTableOptions = {}): Promise<unknown> {
  const root = resolveTable(location, options);
  return runCall(root, options, async () => {
    checkKeys(options, ["schema", "signal", ...TABLE_KEYS], "openTable");
    return openExpecting(await requireTable(root, options), options.schema);
  });
}

/** A handle on a table that has been found, unless its columns contradict the schema. */
export async function openExpecting(context: TableContext, schema: SchemaSpec | undefined): Promise<Table> {
  const table: Table = await openContext(context);
  if (schema !== undefined) requireSchema(table, parseExpectedSchema(schema));
  return table;
}

/** A handle on a table that has been found. If its newest version is corrupt, earlier ones can still be read. */
export async function openContext<Row, Input, Long = bigint>(
  context: TableContext,
  onLoad?: (head: TableSnapshot) => void,
): Promise<Table<Row, Input, Long>> {
  const { format } = context;
  try {
    const head = await format.load();
    onLoad?.(head);
    return new Table(context, head.configuration);
  } catch (error) {
    if (!(error instanceof CorruptTableError)) throw error;
    const checker = await PROVIDERS[format.name].checker();
    const configuration = await checker.lastConfiguration(format, context).catch(() => undefined);
    if (!configuration) throw error;
    return new Table(context, configuration);
  }
}

/** As `Table.check`, for a table that may be too damaged to open. */
export async function checkTable(
  location: string | URL,
  options: CheckOptions & TableOptions = {},
): Promise<CheckResult> {
  const root = resolveTable(location, options);
  return runCall(root, options, async () => {
    checkKeys(options, ["deep", ...WORK_KEYS, ...TABLE_KEYS], "checkTable");
    const { deep, signal, onProgress } = options;
    const { checkVersions } = await import("./read/check.js");
    return checkVersions(await requireTable(root, options), { deep, signal, onProgress });
  });
}

const NONE_BY_NAME =
  "There is no table here that can be found without a listing. Delta needs _last_checkpoint or version 0, and Iceberg " +
  "needs version-hint.text, v1.metadata.json, or the URL of a metadata file.";

/** `root` is what `resolveTable` gave. */
export async function requireTable(root: string, options: TableOptions): Promise<TableContext> {
  const isNamed = options.catalog !== undefined;
  const context = await (isNamed ? findInCatalog : findTable)(root, options);
  if (context) return context;
  const lacks = Object.values(PROVIDERS).map(({ metadataLabel }) => `no ${metadataLabel}`);
  const message = isNamed
    ? "The catalog has no table of this name."
    : isHttps(root)
      ? NONE_BY_NAME
      : `There is no table here: ${lacks.join(", and ")}.`;
  throw new InputError(message, { code: "TABLE_NOT_FOUND" });
}
