import type { TableSnapshot } from "./snapshot.js";

/** The part of the seam that `maintain` needs beside `Cleanup`. Each method takes the table's newest version. */
export interface FormatUpkeep<Snapshot extends TableSnapshot = TableSnapshot> {
  /** Throws, with the reason, if the task is not for this handle to do, as when a catalog does it. It reads nothing. */
  assertMayClean(newest: Snapshot, task: "expire" | "metadata" | "vacuum"): void;
  /** Throws, with the reason, if an automatic compaction would obstruct other work on the table. It reads nothing. */
  assertMayCompact?(newest: Snapshot): void;
  historySpan(newest: Snapshot): Promise<HistorySpan>;
  /** Absent if the format has no checkpoints. */
  readonly checkpoints?: Checkpoints<Snapshot>;
}

/** Times are in milliseconds since 1970. */
export interface HistorySpan {
  /** When the first version was committed. Absent once that has expired. */
  readonly startedAt?: number;
  readonly changedAt: number;
}

export interface Checkpoints<Snapshot extends TableSnapshot = TableSnapshot> {
  /** The number of commits since the last checkpoint if a checkpoint is overdue, and otherwise zero. */
  overdueCommits(newest: Snapshot): Promise<number>;
  write(newest: Snapshot, now: number): Promise<void>;
}
