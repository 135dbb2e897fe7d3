import type { TableSnapshot } from "../../formats/snapshot.js";
import { onSpark } from "../../spark/on-spark.js";
import type { SparkServer } from "../../spark/connect/server.js";
import type { WorkOptions } from "../../table/shared/options.js";
import { viewOf, type View } from "../../table/read/scan.js";
import type { Table } from "../../table/table.js";
import type { TableTransaction } from "../../table/statements/transaction.js";
import { Scope } from "./scope.js";
import { identityOf } from "./warehouse.js";
import type { Warehouse } from "./open-warehouse.js";

/** What one statement runs in on a connection with `spark`. */
export class SparkScope extends Scope {
  readonly server: SparkServer;
  readonly #states = new Map<string, Promise<TableSnapshot>>();

  constructor(warehouse: Warehouse, text: string, work: WorkOptions, server: SparkServer) {
    super(warehouse, text, work, undefined);
    this.server = server;
  }

  /** The one version of a table that the statement sees. */
  state(table: Table): Promise<TableSnapshot> {
    const key = identityOf(table);
    if (!this.#states.has(key)) this.#states.set(key, table.context.format.load());
    return this.#states.get(key)!;
  }

  override async view(table: Table): Promise<View> {
    return viewOf(await this.state(table));
  }

  /** There is no transaction. A statement makes one call, which is a commit of its own. */
  override async write(
    table: Table,
    statement: (tx: TableTransaction, scope: Scope) => Promise<object>,
  ): Promise<object> {
    const handle = await onSpark(table, this.server);
    const { work } = this;
    const calls: Pick<TableTransaction, "append" | "overwrite" | "update" | "delete" | "merge" | "alter"> = {
      append: (source, options) => handle.append(source, { ...options, ...work }),
      overwrite: (source, options) => handle.overwrite(source, { ...options, ...work }),
      update: (options) => handle.update({ ...options, ...work }),
      delete: (options) => handle.delete({ ...options, ...work }),
      merge: (source, options) => handle.merge(source, { ...options, ...work }),
      alter: (changes) => handle.alter(changes, work),
    };
    return statement(calls as TableTransaction, this);
  }
}
