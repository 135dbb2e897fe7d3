import type { TableSnapshot } from "../../formats/snapshot.js";
import type { Executor } from "../../table/executor.js";
import type { WorkOptions } from "../../table/shared/options.js";
import { viewOf, type View } from "../../table/read/scan.js";
import type { Table } from "../../table/table.js";
import type { TableTransaction } from "../../table/statements/transaction.js";
import type { TableName } from "../tokens/token.js";
import type { OpenTransaction } from "./open-transaction.js";
import type { Settings } from "./settings.js";
import { identityOf, type Warehouse } from "./warehouse.js";
import { writesTo, type Writes } from "./writes.js";
import type { Session } from "../../engine/duckdb/engine.js";

/** The context of one statement. The statement sees one version of each table, however often it names the table. */
export class Scope {
  readonly warehouse: Warehouse;
  readonly work: WorkOptions;
  /** The whole script, from which the parts that are stored as they were typed are copied. */
  readonly text: string;
  readonly open: OpenTransaction | undefined;
  /** Where queries and heavy writes run, if not in this process. With an executor, no transaction is ever open. */
  readonly executor: Executor | undefined;
  readonly #found = new Map<string, Promise<Table | undefined>>();
  readonly #snapshots = new Map<string, Promise<TableSnapshot>>();
  readonly #views = new Map<string, Promise<View>>();

  constructor(warehouse: Warehouse, text: string, work: WorkOptions, open?: OpenTransaction, executor?: Executor) {
    this.warehouse = warehouse;
    this.text = text;
    this.work = work;
    this.open = open;
    this.executor = executor;
  }

  get settings(): Settings {
    return this.warehouse.state.settings;
  }

  /** Whether the connection's dialect is Spark's. */
  get isSpark(): boolean {
    return this.warehouse.state.isSpark;
  }

  /** A new scope for the same statement, which has not loaded any table yet. */
  anew(): Scope {
    return new Scope(this.warehouse, this.text, this.work, this.open, this.executor);
  }

  /** As the warehouse's `find`, which it asks once for each name. */
  find(name: TableName): Promise<Table | undefined> {
    const key = JSON.stringify([name.isPath, name.parts, name.namespace]);
    if (!this.#found.has(key)) this.#found.set(key, this.#find(name));
    return this.#found.get(key)!;
  }

  /** A table that is opened for this statement need not be loaded for it a second time. */
  async #find(name: TableName): Promise<Table | undefined> {
    let loaded: TableSnapshot | undefined;
    const table = await this.warehouse.find(name, (head) => (loaded = head));
    if (table && loaded && !this.#snapshots.has(identityOf(table)))
      this.#snapshots.set(identityOf(table), Promise.resolve(loaded));
    return table;
  }

  /** Loads a query's tables at one moment, if a catalog can change several at once. Call it before any is viewed. */
  async loadTogether(names: readonly TableName[]): Promise<void> {
    if (this.warehouse.options.catalog === undefined || names.length < 2) return;
    const found = new Map<string, Table>();
    for (const name of names) {
      // A failure comes again when the table is opened, where its place in the text is known.
      const table = name.isPath ? undefined : await this.find(name).catch(() => undefined);
      if (table?.context.format.multiTable) found.set(identityOf(table), table);
    }
    const tables = [...found].filter(([key]) => !this.#views.has(key) && !this.#snapshots.has(key)).map(([, it]) => it);
    if (tables.length < 2) return;
    if (this.open) return void (await this.open.join(tables[0]!, tables.slice(1)));
    const formats = tables.map(({ context }) => context.format);
    const snapshots = await formats[0]!.multiTable!.load(formats);
    tables.forEach((table, index) => this.#snapshots.set(identityOf(table), Promise.resolve(snapshots[index]!)));
  }

  /** The version of a table that the statement sees outside a transaction. */
  snapshot(table: Table): Promise<TableSnapshot> {
    const key = identityOf(table);
    if (!this.#snapshots.has(key)) this.#snapshots.set(key, table.context.format.load());
    return this.#snapshots.get(key)!;
  }

  /** Does work in a session of the engine, which the statement's signal interrupts. */
  withSession<T>(work: (session: Session) => Promise<T>): Promise<T> {
    return this.warehouse.runtime.engine.withSession(this.work.signal, work);
  }

  view(table: Table): Promise<View> {
    if (!this.#views.has(identityOf(table))) {
      this.#views.set(
        identityOf(table),
        this.open ? this.open.join(table).then((tx) => tx.view()) : this.snapshot(table).then(viewOf),
      );
    }
    return this.#views.get(identityOf(table))!;
  }

  /** Runs a statement that writes. What it reads of its own target goes through the transaction, and so counts as read. */
  async write(table: Table, statement: (writes: Writes, scope: Scope) => Promise<object>): Promise<object> {
    if (this.executor) return statement(writesTo(await this.executor.handleOn(table), this.work), this);
    if (this.open) return statement(writesTo(await this.open.joinToWrite(table), this.work), this);
    const run = (tx: TableTransaction): Promise<object> => {
      tx.expectOneWrite();
      const scope = new Scope(this.warehouse, this.text, this.work);
      scope.#views.set(identityOf(table), tx.view());
      return statement(tx, scope);
    };
    return table.transaction(run, this.work);
  }
}
