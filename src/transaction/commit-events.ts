import type { FormatContext } from "../formats/format.js";
import type { Change } from "../model/table/change.js";
import type { CommitEvent, ConflictEvent, WaitEvent } from "../util/events/events.js";
import type { Conflict } from "./conflicts.js";
import { sizeOf } from "../model/table/data-file.js";

type Counts = Pick<CommitEvent, Extract<keyof CommitEvent, `rows${string}` | `files${string}`> | "bytesAdded">;

/** A commit that has succeeded. The object may have more fields, which are kept out of the event. */
interface Landed extends Partial<Counts>, Pick<CommitEvent, "version" | "commitId" | "executor" | "attempts"> {
  readonly snapshotId?: bigint;
}

/** Reports what becomes of one write. Its time counts from `start`, by default now. */
export class CommitEvents {
  readonly #context: Pick<FormatContext, "environment" | "emit">;
  readonly #table: string;
  readonly #start: number;

  constructor(
    context: Pick<FormatContext, "environment" | "emit">,
    table: string,
    start = context.environment.elapsed(),
  ) {
    this.#context = context;
    this.#table = table;
    this.#start = start;
  }

  /** The events of another table in the same write, timed from the same start. */
  forTable(table: string): CommitEvents {
    return new CommitEvents(this.#context, table, this.#start);
  }

  committed(operation: string, landed: Landed): void {
    const { version, snapshotId, commitId, executor, attempts, bytesAdded } = landed;
    const { rowsInserted = 0, rowsUpdated = 0, rowsDeleted = 0 } = landed;
    const { filesAdded = 0, filesMasked = 0, filesRemoved = 0 } = landed;
    this.#context.emit?.({
      type: "commit",
      table: this.#table,
      operation,
      version,
      ...(snapshotId !== undefined && { snapshotId: String(snapshotId) }),
      ...(commitId !== undefined && { commitId }),
      ...(executor !== undefined && { executor }),
      attempts,
      durationMs: this.#context.environment.elapsed() - this.#start,
      ...{ rowsInserted, rowsUpdated, rowsDeleted, filesAdded, filesMasked, filesRemoved },
      ...(bytesAdded !== undefined && { bytesAdded }),
    });
  }

  /** The conflict's reason is left out, because it may name a data file, and so a partition value. */
  lost(
    operation: string,
    { rule, version }: Pick<Conflict, "rule"> & Partial<Conflict>,
    attempt: number,
    next?: ConflictEvent["next"],
  ): void {
    const winner = version !== undefined && { winner: version };
    this.#context.emit?.({
      type: "conflict",
      table: this.#table,
      operation,
      rule,
      ...winner,
      attempt,
      ...(next && { next }),
    });
  }

  waiting(reason: WaitEvent["reason"], durationMs: number): void {
    this.#context.emit?.({ type: "wait", reason, table: this.#table, durationMs });
  }
}

export function countsOf({ rows, added, withDeletes, removed, restored }: Change): Counts {
  return {
    rowsInserted: rows.inserted,
    rowsUpdated: rows.updated,
    rowsDeleted: rows.deleted,
    filesAdded: added.length + (restored?.files.length ?? 0),
    filesMasked: withDeletes.length,
    filesRemoved: removed.length,
    bytesAdded: sizeOf(added),
  };
}
