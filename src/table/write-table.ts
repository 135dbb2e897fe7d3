import { inDialect } from "./shared/dialect.js";
import type { QuerySource } from "../engine/sources/query-source.js";
import type { RowSource } from "../engine/sources/source.js";
import type { FormatName, NewTable, TableFormat } from "../formats/format.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import { RelocatedError } from "../formats/catalog.js";
import { ignoreMissingTable, InputError, isExistingTable, quoted } from "../util/errors.js";
import { checkKeys } from "../util/known-keys.js";
import type { Operation } from "../model/table/change.js";
import { formatOrganization, ORGANIZATION_KEYS, parseOrganization } from "../model/table/organization.js";
import { formatPartitioning } from "../model/table/partitioning.js";
import { withRejected } from "./statements/bad-rows.js";
import { append } from "./statements/append.js";
import { runCall, type TableContext } from "./shared/context.js";
import { contextOf, storesOf, resolveTable } from "./locate/in-catalog.js";
import { defineForLoad, type Choices, type WriteTableOptions } from "./load-definition.js";
import { findOrPlace, TABLE_KEYS } from "./locate/locate.js";
import {
  catalogFor,
  checkFormat,
  DEFINITION_KEYS,
  headOrElse,
  partitioningOf,
  propertiesOf,
  type TableDefinition,
} from "./locate/new-table.js";
import { COMMIT_KEYS, type Source, type WriteResult } from "./shared/options.js";
import { overwrite, OVERWRITE_KEYS } from "./statements/overwrite.js";
import { replace } from "./statements/replace.js";
import { withMaintenance } from "./maintenance/background/maintainers.js";
import { onBranch } from "./maintenance/refs.js";
import { StatementRun } from "./run/statement-run.js";
import { commitWork, withSource } from "./run/commit-work.js";
import { runtimeOf } from "../runtime/runtime.js";
import type { AnyVersion } from "./shared/version.js";
import type { KnownSchema, LongsIn } from "./opened-table.js";
import type { SchemaSpec } from "../model/schema/schema-spec.js";
import type { Checked, Infers, LoadFaults, ObjectsIn, Option } from "./shared/row-checks.js";
import type { InputOf } from "./shared/row-types.js";
import { checkExpressions } from "./statements/alter/declared-columns.js";

/**
 * Appends to a table, or overwrites or replaces it. If there is none, it is created in the same commit as its rows.
 *
 * A REST catalog's credentials for a table that is still being created cannot be renewed. If the load may outlast them,
 * create the table first.
 */
export function writeTable<Given = unknown, const Options = unknown>(
  location: string | URL,
  source: Checked<Given, Source<object>, SchemaFaults<ObjectsIn<Given>, Options>>,
  options?: WriteTableOptions<AnyVersion> | Infers<Options>,
): Promise<WriteResult>;
export async function writeTable(
  location: string | URL,
  source: unknown,
  options: WriteTableOptions<AnyVersion> = {},
): Promise<WriteResult> {
  return (await write(location, source, options, checkConfiguration)).result;
}

type SchemaFaults<Row, Options, Spec extends SchemaSpec = KnownSchema<Option<Options, "schema">>> = [Spec] extends [
  never,
]
  ? never
  : LoadFaults<Row, InputOf<Spec, LongsIn<Options>>, Options>;

/** What a write did and, if it created the table, what Varve chose for it. */
export interface Written {
  readonly result: WriteResult;
  readonly choices: Choices | undefined;
}

/** Makes the run of a load's statement. */
export type StartRun = (
  load: { readonly rows: RowSource; readonly creates: boolean; readonly choices: Choices | undefined },
  ...given: ConstructorParameters<typeof StatementRun>
) => StatementRun;

/** As `writeTable`, for the command. It also finds out why columns became text, which takes more reading. */
export function writeAndExplain(
  location: string,
  source: Source,
  options: WriteTableOptions<AnyVersion>,
  start?: StartRun,
): Promise<Written> {
  return write(location, source, options, checkConfiguration, true, start);
}

/** As `writeTable`, but only where there is no table. */
export function writeNewTable(
  location: string,
  source: QuerySource | readonly never[],
  options: WriteTableOptions<AnyVersion>,
): Promise<Written> {
  return write(location, source, options, refuseExisting);
}

function refuseExisting(): never {
  throw new InputError("A table is already here.", { code: "TABLE_EXISTS" });
}

async function write(
  location: string | URL,
  source: unknown,
  options: WriteTableOptions<AnyVersion>,
  checkExisting: typeof checkConfiguration,
  explains = false,
  start: StartRun = (_, ...given) => new StatementRun(...given),
): Promise<Written> {
  const root = resolveTable(location, options);
  return runCall(root, options, async () => {
    const keys = new Set([...DEFINITION_KEYS, "mode", "branch", ...OVERWRITE_KEYS, ...COMMIT_KEYS, ...TABLE_KEYS]);
    checkKeys(options, [...keys], "writeTable");
    const { mode = "append", where } = options;
    if (mode !== "append" && mode !== "overwrite" && mode !== "replace")
      throw new InputError('The mode must be "append", "overwrite" or "replace".');
    if (mode !== "overwrite" && where !== undefined) throw new InputError("A filter goes with the mode overwrite.");
    if (mode !== "overwrite" && options.dynamic) throw new InputError("dynamic goes with the mode overwrite.");
    let choices: Choices | undefined;
    const define = async (format: FormatName, rows: RowSource): Promise<NewTable> => {
      const defined = await defineForLoad(format, rows, options, explains);
      choices = defined.choices;
      return defined.table;
    };
    const place = (rows: RowSource): Promise<TableContext> =>
      options.catalog === undefined
        ? findOrPlace(root, options.format, options)
        : findOrStage(root, options, (format) => define(format, rows));
    const load = async (rows: RowSource, located: TableContext): Promise<Written> => {
      const target = options.branch === undefined ? located : onBranch(located, options.branch);
      const context = withMaintenance(target, options.maintain);
      if (checkExisting !== refuseExisting) checkFormat(context, options);
      let creates = false;
      const { result } = await commitWork(
        context,
        options,
        async (transaction) => {
          const { version, snapshotId } = transaction.base;
          creates = version < 0 || (located.createdEmpty === true && version === 0 && snapshotId === undefined);
          const runOf = (operation: Operation): StatementRun =>
            start({ rows, creates, choices }, context, transaction, operation, options);
          if (!creates && mode === "replace") {
            const table = await define(context.format.name, rows);
            return replace(runOf("replace table"), table, rows, options);
          }
          if (!creates) checkExisting(context.format, transaction.base, options);
          const run = runOf(mode === "append" ? mode : "overwrite");
          if (creates) await checkExpressions(run);
          return mode === "append" ? append(run, rows, options) : overwrite(run, rows, inDialect(options, context));
        },
        () => headOrElse(context, async () => context.format.draft(await define(context.format.name, rows))),
      );
      return { result: withRejected(result, rows), choices: creates || mode === "replace" ? choices : undefined };
    };
    return withSource(runtimeOf(options).sourceHost(options.storage), source, options, async (rows) =>
      load(rows, await place(rows)).catch(async (error: unknown) => {
        // Another writer created the table first, in a different folder that the catalog chose. Write there instead.
        if (error instanceof RelocatedError) return load(rows, await place(rows));
        throw error;
      }),
    );
  });
}

async function findOrStage(
  table: string,
  options: WriteTableOptions<AnyVersion>,
  define: (format: FormatName) => Promise<NewTable>,
): Promise<TableContext> {
  const [catalog, name] = await catalogFor(table, options);
  const stores = storesOf(options);
  const stage = async () => catalog.stage(name, await define(catalog.format), stores);
  // A catalog that does not exist yet reports a missing table, and staging the first table creates it.
  const find = () => catalog.find(name, stores).catch(ignoreMissingTable);
  const found =
    (await find()) ??
    (await stage().catch(async (error: unknown) => {
      const rival = isExistingTable(error) && (await find());
      if (!rival) throw error;
      return rival;
    }));
  return contextOf(found, options);
}

/**
 * Checks that the options for creating a table agree with the existing one. They may be repeated on every load, so that
 * one command serves them all, but they cannot change the table.
 */
function checkConfiguration(format: TableFormat, state: TableSnapshot, options: TableDefinition): void {
  const { schema, spec, properties } = state.configuration;
  const has = formatPartitioning(spec.fields, schema).join(", ");
  if (options.partitionBy && formatPartitioning(partitioningOf(options, schema), schema).join(", ") !== has) {
    throw new InputError(
      `The table exists and is ${has ? `partitioned by ${has}` : "not partitioned"}. A write cannot change that.`,
    );
  }
  const asked = formatOrganization(parseOrganization(options, schema), schema);
  const present = formatOrganization({ ...state.configuration, clusterBy: state.clusterBy?.() }, schema);
  for (const key of ORGANIZATION_KEYS) {
    if (options[key] === undefined || JSON.stringify(asked[key]) === JSON.stringify(present[key])) continue;
    const has = present[key] ? `${key} ${present[key].join(", ")}` : `no ${key}`;
    throw new InputError(`The table exists and has ${has}. A write cannot change that.`);
  }
  for (const [key, value] of Object.entries(propertiesOf(format.name, options))) {
    // Some, such as a format version or a feature, take effect without being stored.
    const differs = Object.hasOwn(properties, key)
      ? properties[key] !== value
      : format.alter(state, { properties: { [key]: value } }) !== state;
    if (differs) {
      throw new InputError(
        `The table exists, and its property ${quoted(key)} is not ${quoted(value)}. A write cannot change that.`,
      );
    }
  }
}
