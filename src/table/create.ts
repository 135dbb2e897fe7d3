import { RelocatedError } from "../formats/catalog.js";
import { InputError, isExistingTable, quoted } from "../util/errors.js";
import { checkKeys } from "../util/known-keys.js";
import { parseSchema, type SchemaSpec } from "../model/schema/schema-spec.js";
import type { LongMode, MapMode, TimestampMode } from "../model/values/to-javascript.js";
import type { Schema } from "../model/types/types.js";
import { runCall, type TableContext } from "./shared/context.js";
import { contextOf, resolveTable, storesOf } from "./locate/in-catalog.js";
import { findOrPlace, TABLE_KEYS } from "./locate/locate.js";
import { catalogFor, checkFormat, DEFINITION_KEYS, headOrDraft, newTable } from "./locate/new-table.js";
import type { TableDefinition } from "./locate/new-table.js";
import { warnOfSchema } from "./expected-schema.js";
import { openContext, requireTable } from "./open.js";
import { type CommitOptions, type SignalOptions, type TableOptions } from "./shared/options.js";
import type { InputOf, LongOf, RowOf } from "./shared/row-types.js";
import { StatementRun } from "./run/statement-run.js";
import type { Table } from "./table.js";
import { commitWork } from "./run/commit-work.js";
import { CommitEvents } from "../transaction/commit-events.js";
import { runtimeOf } from "../runtime/runtime.js";
import { checkExpressions } from "./statements/alter/declared-columns.js";

/** The definition of a new table, and the options of its handle. */
export interface CreateTableOptions<
  Spec extends SchemaSpec = SchemaSpec,
  Mode extends TimestampMode = TimestampMode,
  Longs extends LongMode = LongMode,
  Maps extends MapMode = MapMode,
>
  extends TableDefinition, TableOptions, SignalOptions, Pick<CommitOptions, "userMetadata"> {
  /** Each column's name and type, such as `{ id: "long not null", name: "string" }`. */
  readonly schema: Spec;
  readonly timestamps?: Mode;
  readonly longs?: Longs;
  readonly maps?: Maps;
  /**
   * If the table already exists, opens it unchanged instead of failing. If its columns contradict `schema`, a `warning`
   * event says how.
   */
  readonly ifNotExists?: boolean;
}

/** Creates an empty table. The type of its rows follows from `schema`. */
export async function createTable<
  const Spec extends SchemaSpec,
  const Mode extends TimestampMode = "date",
  const Longs extends LongMode = "bigint",
  const Maps extends MapMode = "map",
>(
  location: string | URL,
  options: CreateTableOptions<Spec, Mode, Longs, Maps>,
): Promise<Table<RowOf<Spec, Mode, Longs, Maps>, InputOf<Spec, Longs>, LongOf<Longs>>> {
  const root = resolveTable(location, options);
  return runCall(root, options, async () => {
    checkKeys(options, [...DEFINITION_KEYS, "ifNotExists", "signal", "userMetadata", ...TABLE_KEYS], "createTable");
    const schema = parseSchema(options.schema);
    const create = options.catalog === undefined ? createInFolder : createInCatalog;
    const table = await openContext<RowOf<Spec, Mode, Longs, Maps>, InputOf<Spec, Longs>, LongOf<Longs>>(
      await create(root, schema, options),
    );
    if (options.ifNotExists) warnOfSchema(table, schema);
    return table;
  });
}

async function createInFolder(root: string, schema: Schema, options: CreateTableOptions): Promise<TableContext> {
  return commitCreation(await findOrPlace(root, options.format, options), schema, options);
}

async function commitCreation(
  context: TableContext,
  schema: Schema,
  options: CreateTableOptions,
): Promise<TableContext> {
  await commitWork(
    context,
    { signal: options.signal, userMetadata: options.userMetadata },
    async (transaction) => {
      if (transaction.base.version < 0) {
        const run = new StatementRun(context, transaction, "create", { signal: options.signal });
        await checkExpressions(run);
        run.finish();
      } else if (!options.ifNotExists) {
        throw new InputError("A table is already here. Open it with openTable, or pass ifNotExists.", {
          code: "TABLE_EXISTS",
        });
      } else checkFormat(context, options);
    },
    () => headOrDraft(context, options, () => Promise.resolve(schema)),
  );
  return context;
}

async function createStaged(table: string, schema: Schema, options: CreateTableOptions): Promise<TableContext> {
  const [catalog, name] = await catalogFor(table, options);
  try {
    const staged = await catalog.stage(name, newTable(catalog.format, options, schema), storesOf(options));
    return await commitCreation(contextOf(staged, options), schema, options);
  } catch (error) {
    // A rival that takes the name after the table is staged has another folder.
    if (!isExistingTable(error) && !(error instanceof RelocatedError)) throw error;
    if (options.ifNotExists) return requireTable(table, options);
    throw new InputError(`There is already a table ${quoted(table)}.`, { code: "TABLE_EXISTS" });
  }
}

/** Creates the table directly if the catalog can, since not every catalog supports a staged create. */
async function createInCatalog(table: string, schema: Schema, options: CreateTableOptions): Promise<TableContext> {
  const [catalog, name] = await catalogFor(table, options);
  if (!catalog.create) return createStaged(table, schema, options);
  const runtime = runtimeOf(options);
  const start = runtime.environment.elapsed();
  const isNew = await catalog.create(name, newTable(catalog.format, options, schema)).then(
    () => true,
    (error: unknown) => {
      if (options.ifNotExists && isExistingTable(error)) return false;
      throw error;
    },
  );
  // The catalog chooses the location, by which events name a table.
  const context = await requireTable(table, options);
  if (isNew) new CommitEvents(runtime, context.format.root, start).committed("create", { version: 0, attempts: 1 });
  return context;
}
