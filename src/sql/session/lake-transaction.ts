import type { Dialect } from "../../util/sql-dialects.js";
import { handleIn } from "./dialect-handle.js";
import { formatTableName } from "../../formats/catalog.js";
import { openExpecting, type OpenTableOptions } from "../../table/open.js";
import type { OpenedTable } from "../../table/opened-table.js";
import { withTableName } from "../../table/shared/context.js";
import { COMMIT_KEYS, type CommitOptions, type WriteResult } from "../../table/shared/options.js";
import type { Infers } from "../../table/shared/row-checks.js";
import type { AnyVersion } from "../../table/shared/version.js";
import { runAcrossTables, type OpenTable } from "../../table/statements/multi-table.js";
import type { Table } from "../../table/table.js";
import { InputError, UnsupportedError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { nameIn } from "../tokens/cursor.js";
import type { Warehouse } from "./warehouse.js";

/** What a transaction across tables did. */
export interface LakeTransactionResult<T> {
  /** What the function returned in its last run. Undefined if the transaction was skipped because of `txn`. */
  readonly value: T;
  /** False when there was nothing to change, or the transaction was skipped. */
  readonly committed: boolean;
  /** True when `txn` showed it to be a replay. */
  readonly skipped: boolean;
  /** More than 1 when other writers committed first. */
  readonly attempts: number;
  /** The rows that were set aside, in all tables. Present only with `onBadRow`. */
  readonly rowsRejected?: number;
  /** By name, what became of each table that the function opened. */
  readonly tables: Readonly<Record<string, WriteResult>>;
}

type TransactionOn<Handle> = Handle extends { transaction(work: (tx: infer Tx) => never): unknown } ? Tx : never;

export const NEEDS_CATALOG = "a SQL catalog, or a REST catalog that offers transactions/commit";

/** The tables inside a transaction. They are read at one moment, and all their changes become one commit. */
export class LakeTransaction<Connection = unknown> {
  readonly #open: OpenTable;
  readonly #find: (name: string) => Promise<Table>;

  /** @internal */
  constructor(open: OpenTable, find: (name: string) => Promise<Table>) {
    this.#open = open;
    this.#find = find;
  }

  /** The table of this name, inside the transaction. A `schema` is as in `openTable`. */
  table<Row = Record<string, unknown>, Input = Row, const Spec = unknown, Modes = Connection>(
    name: string,
    options?: Pick<OpenTableOptions, "schema"> | Infers<Spec, { schema: Spec }> | number,
  ): Promise<TransactionOn<OpenedTable<Row, Input, Spec, Modes>>>;
  table(name: string, given?: Pick<OpenTableOptions, "schema"> | number): Promise<unknown> {
    // As the callback of `map`, this method gets an index here.
    const options = typeof given === "object" ? { ...given } : {};
    return this.#open(async () => {
      checkKeys(options, ["schema"], "table");
      const { context, location } = await this.#find(name);
      if (options.schema !== undefined) await withTableName(location, () => openExpecting(context, options.schema));
      return [context];
    });
  }
}

export async function runLakeTransaction<Connection, T>(
  warehouse: Warehouse,
  dialect: Dialect,
  work: (transaction: LakeTransaction<Connection>) => T | Promise<T>,
  options: CommitOptions<AnyVersion>,
): Promise<LakeTransactionResult<T>> {
  checkKeys(options, COMMIT_KEYS, "transaction");
  if (typeof work !== "function") throw new InputError("A transaction needs a function to run.");
  await warehouse.catalog("A transaction across tables");
  const found = new Map<string, Table>();
  const find = async (name: string): Promise<Table> => {
    if (!found.has(name))
      found.set(name, handleIn(dialect, await requireMultiTable(await warehouse.open(nameIn(name, 0)))));
    return found.get(name)!;
  };
  const retry = { ...warehouse.options.retry, ...options.retry };
  const run = (open: OpenTable): T | Promise<T> => work(new LakeTransaction(open, find));
  const { tables, value, ...rest } = await runAcrossTables(warehouse.runtime, run, { ...options, retry });
  const named = tables.map(({ context, result }) => [formatTableName(context.format.catalogName!), result] as const);
  const committed = tables.some(({ result }) => result.committed);
  return { value: value as T, committed, ...rest, tables: Object.fromEntries(named) };
}

function requireMultiTable(table: Table): Promise<Table> {
  return withTableName(table.location, async () => {
    if (await table.context.format.multiTable?.canCommit()) return table;
    throw new UnsupportedError(`A transaction across tables takes only tables that are named in ${NEEDS_CATALOG}.`);
  });
}
