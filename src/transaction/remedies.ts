import { ConflictError, nameTable } from "../util/errors.js";
import type { Conflict } from "./conflicts.js";
import type { Retries } from "./retries.js";
import type { Transaction } from "./transaction.js";

/** The error of a write that has run out of retries. */
export function gaveUp(conflict: Conflict, transaction: Transaction, retries: Retries): ConflictError {
  const { attempts, limitReached } = retries;
  return new ConflictError(
    `Gave up after ${attempts} attempt${attempts === 1 ? "" : "s"}: ${describe(conflict)}. Nothing was committed. ` +
      `${remedyFor(conflict, transaction)}Try again, or allow more retries with retry.${limitReached}.`,
  );
}

/** The error of work that cannot run a second time, which is a SQL transaction. */
export function cannotRunAgain(conflict: Conflict, transaction: Transaction): ConflictError {
  const remedy = remedyFor(conflict, transaction);
  const namesLevel = remedy !== "" && (conflict.rule === "appended-rows" || conflict.rule === "new-rows");
  const how = namesLevel ? "BEGIN takes no level. The library's transaction() does, and runs again by itself." : "";
  return new ConflictError(
    "Another writer changed what this transaction read. Nothing was committed. Run it again. " +
      `It lost because ${describe(conflict)}. ${remedy}${how}`.trimEnd(),
  );
}

/** The error for a transaction that opens another table after a row that it has read was changed. */
export function changedMeanwhile(conflict: Conflict, root: string): unknown {
  const message = `Before this transaction opened another table, ${describe(conflict)}. It can only be run again.`;
  return nameTable(new ConflictError(message), root);
}

function describe({ rule, version, reason }: Conflict): string {
  return `version ${version} ${reason} (conflict rule "${rule}")`;
}

/** What would have avoided the conflict, followed by a space. Empty if nothing that the caller controls would have. */
function remedyFor({ rule }: Conflict, { operations, settings, changesConfiguration }: Transaction): string {
  // A change of definition and a restore depend on every row, whatever the isolation level or the way of deleting.
  const isAboutRows = !changesConfiguration && !operations.has("restore") && !operations.has("optimize");
  switch (rule) {
    case "appended-rows":
      return isAboutRows
        ? 'If this write may miss rows appended while it runs, use isolation "write-serializable". '
        : "";
    case "new-rows":
      return isAboutRows ? 'If this write may miss rows that others add while it runs, use isolation "snapshot". ' : "";
    case "same-file":
    case "read-file":
      if (operations.has("optimize")) return "Use where to compact only the partitions that are not being changed. ";
      return isAboutRows && !settings.some(({ mergeOnRead }) => mergeOnRead)
        ? "On a merge-on-read table, writers that change different rows of one file do not conflict. "
        : "";
    case "application":
      return "Writers that load different data each need their own appId in txn. A repeat of the same txn is skipped. ";
    case "definition":
      return "Check that this write still suits the table's columns, partitioning and properties. ";
    case "history":
      return "The table was rolled back or replaced, or versions were expired while this write ran. ";
    case "identity":
    case "contention":
      return isAboutRows ? "Fewer, larger commits race less: writer() gathers many rows into one. " : "";
  }
}
