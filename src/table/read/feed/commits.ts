import { inDialect, type DialectOptions } from "../../shared/dialect.js";
import type { Commit } from "../../../formats/format.js";
import type { TableSnapshot } from "../../../formats/snapshot.js";
import { formatFieldType } from "../../../model/types/types.js";
import { cancellableSteps } from "../../../storage/cancellation.js";
import { InputError, nameTable, quoted } from "../../../util/errors.js";
import { checkKeys } from "../../../util/known-keys.js";
import { RowStream, type ScanTask } from "../../run/row-stream.js";
import type { TableContext } from "../../shared/context.js";
import type { SignalOptions, Where } from "../../shared/options.js";
import { toSelector, type At } from "../../shared/time-travel.js";
import type { AnyVersion } from "../../shared/version.js";
import { explainMissingFile } from "../explain-missing.js";
import { insertParts, stamped, stepParts, withChangeColumns } from "./commit-rows.js";
import { checkColumnsEvolve } from "./column-history.js";
import { formatCursor, parseCursor, type Cursor } from "./cursor.js";
import type { Diff } from "./row-diff.js";
import { columnIdOf, Selection, type BoundSelection } from "./selection.js";
import { checkPollInterval, filesOf, isSameVersion, stepsAfter } from "./steps.js";

/** Which commits to read, and what of them. */
export interface CommitsOptions<Column extends string = string> extends SignalOptions, DialectOptions {
  /** Resumes after the commit that gave this cursor. */
  readonly cursor?: string | null;
  /**
   * Where to start if there is no cursor. With `"rows"`, the default, the first commit holds the table's current rows
   * as inserts. With `"now"`, the first commit has no changes. With a version, reading starts at the commit after that
   * version.
   */
  readonly from?: "rows" | "now" | AnyVersion | At<AnyVersion>;
  /**
   * Gives only the changes whose rows match. An update is then given as a delete and an insert, and each is left out if
   * its row does not match.
   *
   * The filter follows a top-level column through a rename, but not a member of a struct. It fails at the commit that
   * drops one of its columns.
   */
  readonly where?: Where;
  /** The columns to give, by default all. They keep these names even if the table renames them later. */
  readonly columns?: readonly Column[];
  /** Keeps reading new commits as they are made, until the signal or the caller stops it. */
  readonly follow?: boolean;
  /** With `follow`, how often to look for new commits, in milliseconds. By default 1000. */
  readonly pollIntervalMs?: number;
}

/** One commit of a table, as a consumer of its changes sees it. */
export interface TableCommit<Change = Record<string, unknown>> {
  readonly version: number;
  /** The id of the commit's snapshot. Only Iceberg tables have one. */
  readonly snapshotId: bigint | undefined;
  readonly timestamp: Date;
  /** The type of each column of the changes, as it was at this commit. */
  readonly schema: Readonly<Record<string, string>>;
  /**
   * An id for each column. It stays the same when the column is renamed, and changes when the column is dropped and
   * added again.
   */
  readonly columnIds: Readonly<Record<string, string>>;
  /**
   * The commit's net effect: first the rows that it removed, then those that it added. No rows are read until this is
   * used.
   */
  readonly changes: RowStream<Change>;
  /** Opaque text to save once the changes are handled. Pass it as the option `cursor` to resume after this commit. */
  readonly cursor: string;
}

const KEYS = ["cursor", "from", "where", "dialect", "columns", "follow", "pollIntervalMs", "signal"];

export async function* commits<Change>(
  context: TableContext,
  options: CommitsOptions,
): AsyncGenerator<TableCommit<Change>, void> {
  try {
    checkKeys(options, KEYS, "commits");
    yield* cancellableSteps(options.signal, readCommits<Change>(context, inDialect(options, context)));
  } catch (error) {
    throw nameTable(error, context.format.root);
  }
}

async function* readCommits<Change>(
  context: TableContext,
  options: CommitsOptions,
): AsyncGenerator<TableCommit<Change>> {
  const { format, environment, runtime } = context;
  const { from = "rows", follow, pollIntervalMs = 1000, signal } = options;
  checkPollInterval(pollIntervalMs);
  if (typeof from === "string" && from !== "rows" && from !== "now")
    throw new InputError(`from must be "rows", "now" or a version, not ${quoted(from)}.`);
  const cursor = options.cursor === undefined || options.cursor === null ? undefined : parseCursor(options.cursor);
  runtime.lifetime.checkOpen();
  const given =
    cursor ??
    (typeof from === "string"
      ? undefined
      : await format.load(toSelector(typeof from === "object" ? from : { version: from })));
  let head = await format.load();
  let seen: Cursor | TableSnapshot = given ?? head;
  checkSameTable(seen, head);

  const names = cursor?.names ?? new Map<string, string>();
  const selection = new Selection(context, options, head.configuration, names);
  const tell = (commit: Stamp, bound: BoundSelection, parts: Parts, reads: number): TableCommit<Change> =>
    describeCommit({ context, signal, tableId: head.tableId }, commit, bound, parts, reads);
  if (!given) {
    const [state, bound] = [head, await selection.bind(head.configuration)];
    const currentRows: Parts = async function* (diff) {
      if (from === "rows") yield* insertParts(diff, await filesOf(state, bound.filter.predicate));
    };
    yield tell(state, bound, currentRows, state.version);
  } else if (!cursor || isSameVersion(cursor, head)) {
    // A mistake in the filter is reported now, and not at the first commit, which may be long in coming.
    await new Selection(context, options, head.configuration, names).bind(head.configuration);
  }

  for (;;) {
    if (!isSameVersion(seen, head)) {
      const steps = await stepsAfter(format, seen, head);
      if (typeof steps === "string") throw cannotContinue(steps, seen.version, head.version);
      for (const step of steps) {
        const bound = await selection.bind(await step.configuration());
        await checkColumnsEvolve(step, bound.wanted);
        yield tell(step.commit, bound, (diff) => stepParts(diff, step), step.commit.version - 1);
      }
    }
    if (!follow) return;
    seen = head;
    await environment.sleep(pollIntervalMs, signal);
    runtime.lifetime.checkOpen();
    head = await format.load();
    checkSameTable(seen, head);
  }
}

type Stamp = Pick<Commit, "version" | "snapshotId" | "timestamp">;
type Parts = (diff: Diff) => AsyncIterable<ScanTask>;

/** `oldestRead` is the oldest version whose data files the parts may read. */
function describeCommit<Change>(
  { context, signal, tableId }: { context: TableContext; tableId: string | undefined } & SignalOptions,
  commit: Stamp,
  bound: BoundSelection,
  parts: Parts,
  oldestRead: number,
): TableCommit<Change> {
  const { version, snapshotId } = commit;
  const { configuration, schema, wanted, names } = bound;
  const reading = {
    columns: withChangeColumns(schema),
    parts: () => stamped(bound.apply(parts({ context, configuration, wanted, removalsFirst: true })), commit, schema),
    explain: (error: unknown) => explainMissingFile(context, oldestRead, "data", error),
  };
  return {
    version,
    snapshotId,
    timestamp: new Date(commit.timestamp),
    schema: Object.fromEntries(schema.map((field) => [field.name, formatFieldType(field)])),
    columnIds: Object.fromEntries(schema.map((field) => [field.name, columnIdOf(field, configuration.layout)])),
    changes: new RowStream(context, { signal }, () => Promise.resolve(reading)),
    cursor: formatCursor({ tableId, version, snapshotId, names }),
  };
}

/** A table in Iceberg's format version 1 may have had no id. Its snapshot ids then tell it from another. */
function checkSameTable({ tableId }: Cursor | TableSnapshot, head: TableSnapshot): void {
  if (tableId === undefined || tableId === head.tableId) return;
  throw new InputError(
    "The cursor is of another table, or this table has been replaced since. Start again without the cursor.",
  );
}

function cannotContinue(reason: "expired" | "diverged", seen: number, newest: number): InputError {
  const cause =
    reason === "expired"
      ? `Commits after version ${seen} have expired before they were read`
      : `Version ${seen} does not lead to the newest version, ${newest}: the table was rolled back, or that version is on another branch`;
  return new InputError(`${cause}. Start again without the cursor, from the table's current rows.`, {
    code: "VERSION_NOT_FOUND",
  });
}
