import { formatTableName } from "../../formats/catalog.js";
import { ConflictError, UnsupportedError } from "../../util/errors.js";
import type { Table } from "../../table/table.js";
import { runAcrossTables, type MultiTableOutcome, type OpenTable } from "../../table/statements/multi-table.js";
import type { TableTransaction } from "../../table/statements/transaction.js";
import { cancellable, currentSignal } from "../../storage/cancellation.js";
import { forwardAbort, untilAborted } from "../../util/abort.js";
import { sumBy } from "../../util/collections.js";
import type { SqlCall } from "./calls.js";
import { NEEDS_CATALOG } from "./lake-transaction.js";
import type { Report } from "./results.js";
import { identityOf } from "./warehouse.js";

type Committed = MultiTableOutcome<void>["tables"];

/** A library transaction that is held open. */
interface HeldTransaction {
  readonly open: (table: Table, next: readonly Table[]) => Promise<TableTransaction>;
  /** Lets the transaction's function return, or throw. */
  readonly end: (commit: boolean) => Promise<Committed | undefined>;
}

const COUNTS = ["rowsInserted", "rowsUpdated", "rowsDeleted", "filesAdded", "filesRemoved", "filesMasked"] as const;

const ROLLED_BACK = new Error("Rolled back.");

/**
 * The state between BEGIN and COMMIT. The tables of a catalog that commits several at once share one library
 * transaction, and any other table has its own. Only one of those may be written.
 */
export class OpenTransaction {
  /** The calls that have run in it. */
  readonly calls: SqlCall[] = [];
  readonly #held = new Map<string, HeldTransaction>();
  #inCatalog: HeldTransaction | undefined;
  #target: Table | undefined;

  /**
   * Adds a table to the transaction. The tables in `next` will be added after it, and are loaded at the same moment if
   * the catalog allows that.
   */
  async join(table: Table, next: readonly Table[] = []): Promise<TableTransaction> {
    const held = await this.#heldFor(table);
    const alongside: Table[] = [];
    for (const other of next) if ((await this.#heldFor(other)) === held) alongside.push(other);
    return untilAborted(held.open(table, alongside), currentSignal());
  }

  async joinToWrite(table: Table): Promise<TableTransaction> {
    const held = await this.#heldFor(table);
    const target = identityOf((this.#target ??= table));
    if (this.#held.get(target) === held) return this.join(table);
    throw new UnsupportedError(
      `A transaction writes to one table, and this one writes to ${target}. ` +
        `To write to several, name them in ${NEEDS_CATALOG}.`,
    );
  }

  /** Gives what was committed, if anything was written. */
  async end(commit: boolean): Promise<Report | undefined> {
    const target = this.#target && this.#held.get(identityOf(this.#target));
    for (const held of new Set(this.#held.values())) if (held !== target) await held.end(false).catch(() => undefined);
    const tables = await target?.end(commit);
    return tables && reportOf(tables, this.#target!);
  }

  async #heldFor(table: Table): Promise<HeldTransaction> {
    const { format } = table.context;
    const key = identityOf(table);
    // The catalog is asked only at the second table, so that a transaction on one table needs nothing more of it.
    const shared = !this.#held.has(key) && this.#inCatalog && (await format.multiTable?.canCommit()) && this.#inCatalog;
    if (!this.#held.has(key)) this.#held.set(key, shared || holdOpen(table));
    if (format.multiTable) this.#inCatalog ??= this.#held.get(key);
    return this.#held.get(key)!;
  }
}

/**
 * The report of a commit. If one table changed, it is that table's result, and if none did, the target's. If several
 * changed, it has the sums of their counts, and a message that lists their versions.
 */
function reportOf(tables: Committed, target: Table): Report | undefined {
  const changed = tables.filter(({ result }) => result.committed);
  if (changed.length < 2)
    return (changed[0] ?? tables.find(({ context }) => context.format.root === target.location))?.result;
  const versions = changed.map(
    ({ context, result }) => `version ${result.version} of ${formatTableName(context.format.catalogName!)}`,
  );
  const sums = COUNTS.map((key) => [key, sumBy(changed, ({ result }) => result[key])] as const);
  return { committed: true, ...Object.fromEntries(sums), message: `Committed ${versions.join(", ")}.` };
}

function holdOpen({ context }: Table): HeldTransaction {
  let decide: (commit: boolean) => void;
  const decision = new Promise<boolean>((resolve) => (decide = resolve));
  let outcome: Promise<MultiTableOutcome<void>>;
  // The transaction outlives the statement that opened it. Only the statement that ends it can stop it.
  const controller = new AbortController();
  // The statements cannot be replayed after a conflict, because the caller may have chosen each from earlier results.
  const options = { signal: controller.signal, retry: context.options.retry, runsOnce: true };
  const started = new Promise<OpenTable>((resolve, reject) => {
    const work = async (open: OpenTable): Promise<void> => {
      resolve(open);
      if (!(await decision)) throw ROLLED_BACK;
    };
    outcome = cancellable(controller.signal, () => runAcrossTables(context.runtime, work, options));
    outcome.catch(reject);
  });
  let [opening, hasOpened] = [0, false];
  return {
    async open(table, next) {
      opening++;
      try {
        const tx = await (await started)(() => [table.context, ...next.map((other) => other.context)]);
        hasOpened = true;
        return tx;
      } finally {
        opening--;
      }
    },
    end(commit) {
      decide(commit);
      // A cancelled statement may have left it waiting for a table's first load.
      if (!hasOpened || (opening > 0 && !commit)) controller.abort(ROLLED_BACK);
      const stopForwarding = forwardAbort(commit ? currentSignal() : undefined, controller);
      return outcome.finally(stopForwarding).then(
        ({ tables }) => tables,
        (error: unknown) => {
          if (error === ROLLED_BACK || (!commit && error instanceof ConflictError)) return undefined;
          throw error;
        },
      );
    },
  };
}
