import type { TableSnapshot } from "./snapshot.js";

/** The part of the seam that `maintain` needs beside `Cleanup`. Each method takes the table's newest version. */
export interface FormatUpkeep<Snapshot extends TableSnapshot = TableSnapshot> {
  /** Throws, with the reason, if the table or this handle on it leaves the task to someone else. It reads nothing. */
  assertMayClean(newest: Snapshot, task: "expire" | "metadata" | "vacuum"): void;
  /** Throws, with the reason, if a compaction that nobody asked for would get in someone's way. It reads nothing. */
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
  /** The number of commits since the last checkpoint if a writer has left one out, and otherwise zero. */
  overdueCommits(newest: Snapshot): Promise<number>;
  write(newest: Snapshot, now: number): Promise<void>;
}
