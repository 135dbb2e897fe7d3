import type { WorkOptions } from "../../table/shared/options.js";
import { viewOf, type View } from "../../table/read/scan.js";
import type { Table } from "../../table/table.js";
import type { TableTransaction } from "../../table/statements/transaction.js";
import type { OpenTransaction } from "./open-transaction.js";
import { identityOf } from "./warehouse.js";
import type { Warehouse } from "./open-warehouse.js";

/** What one statement runs in. However often it names a table, it sees one version of it. */
export class Scope {
  readonly warehouse: Warehouse;
  readonly work: WorkOptions;
  /** The script, for what is kept as it was typed. */
  readonly text: string;
  readonly open: OpenTransaction | undefined;
  readonly #views = new Map<string, Promise<View>>();

  constructor(warehouse: Warehouse, text: string, work: WorkOptions, open: OpenTransaction | undefined) {
    this.warehouse = warehouse;
    this.text = text;
    this.work = work;
    this.open = open;
  }

  view(table: Table): Promise<View> {
    if (!this.#views.has(identityOf(table))) {
      this.#views.set(
        identityOf(table),
        this.open ? this.open.join(table).then((tx) => tx.view()) : table.context.format.load().then(viewOf),
      );
    }
    return this.#views.get(identityOf(table))!;
  }

  /** Runs a statement that writes. What it reads of its own target goes through the transaction, and so counts as read. */
  async write(table: Table, statement: (tx: TableTransaction, scope: Scope) => Promise<object>): Promise<object> {
    if (this.open) return statement(await this.open.joinToWrite(table), this);
    const run = (tx: TableTransaction): Promise<object> => {
      const scope = new Scope(this.warehouse, this.text, this.work, undefined);
      scope.#views.set(identityOf(table), tx.view());
      return statement(tx, scope);
    };
    return table.transaction(run, this.work);
  }
}
