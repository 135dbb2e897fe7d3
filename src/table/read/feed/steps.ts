// Walks a table's history for `changes` and `commits`.
//
// Invariant: only the versions that are still to be read must be retained. The one before them may expire at any
// moment.

import type { Commit, TableFormat } from "../../../formats/format.js";
import { selectorOf, type Position, type TableSnapshot } from "../../../formats/snapshot.js";
import type { TableConfiguration } from "../../../model/table/configuration.js";
import { ALL_ROWS } from "../../../model/table/predicate.js";
import { CorruptFileError, InputError, isMissingVersion } from "../../../util/errors.js";
import { once } from "../../../util/promises.js";
import type { FileSet } from "./row-diff.js";

/** One commit, with the versions on either side of it. Those are loaded only if they are asked for. */
export interface Step {
  readonly commit: Commit;
  /** The configuration that the table had when the commit was made. */
  configuration(): Promise<TableConfiguration>;
  /** Undefined if the version before the commit has expired. */
  configurationBefore(): Promise<TableConfiguration | undefined>;
  operation(): Promise<string | undefined>;
  before(): Promise<FileSet>;
  after(): Promise<FileSet>;
}

export const ROW_CHANGES = { files: true, rowsOnly: true };

/**
 * The commits after `start` up to `head`, oldest first, or the reason why they cannot be listed. Passing a loaded
 * snapshot as `start` saves requests.
 */
export async function stepsAfter(
  format: TableFormat,
  start: Position | TableSnapshot,
  head: TableSnapshot,
): Promise<Step[] | "expired" | "diverged"> {
  const loaded = "configuration" in start ? start : undefined;
  if (loaded?.tableId !== undefined && loaded.tableId !== head.tableId) return "diverged";
  const commits =
    (loaded && (await format.commitsBetween(loaded, head, ROW_CHANGES))) ?? (await format.commitsSince(start, head));
  if (typeof commits === "string") return commits;

  // One step's version is the next step's starting point, so the last two that were used are kept.
  let recent = loaded ? [loaded] : [];
  const stateAt = async (position: Position): Promise<TableSnapshot> => {
    const state = recent.find((it) => isSameVersion(it, position)) ?? (await format.load(selectorOf(position)));
    recent = [state, ...recent.filter((it) => it !== state).slice(0, 1)];
    return state;
  };
  const operations = once(() => operationsAfter(format, start.version));
  return commits.map((commit, index) => ({
    commit,
    // Iceberg reads every commit's files under the newest configuration. Only its snapshot knows the schema of its time.
    configuration: async () => (commit.snapshotId === undefined ? commit : await stateAt(commit)).configuration,
    async configurationBefore() {
      try {
        return commits[index - 1]?.configuration ?? (await stateAt(start)).configuration;
      } catch (error) {
        if (!isMissingVersion(error)) throw error;
        return undefined;
      }
    },
    operation: async () => (await operations()).get(commit.snapshotId ?? commit.version),
    after: async () => filesOf(await stateAt(commit)),
    async before() {
      try {
        return await filesOf(await stateAt(commits[index - 1] ?? start));
      } catch (error) {
        if (!isMissingVersion(error) && !(error instanceof CorruptFileError && error.missing)) throw error;
        const state = await stateAt(commit);
        const files = await format.filesBefore(state);
        if (!files) throw error;
        return { configuration: state.configuration, files };
      }
    },
  }));
}

export async function filesOf(state: TableSnapshot, predicate = ALL_ROWS): Promise<FileSet> {
  return { configuration: state.configuration, files: (await state.files(predicate)).files };
}

/** The operation of each later commit, by its snapshot id or else its version. */
async function operationsAfter(format: TableFormat, version: number): Promise<Map<bigint | number, string>> {
  const operations = new Map<bigint | number, string>();
  for await (const info of format.commitsAfter(version))
    operations.set(info.snapshotId ?? info.version, info.operation);
  return operations;
}

/** Compares snapshot ids too, because in Iceberg's format version 1 every snapshot has sequence number 0. */
export function isSameVersion(a: Position, b: Position): boolean {
  return a.version === b.version && a.snapshotId === b.snapshotId;
}

export function checkPollInterval(pollIntervalMs: number): void {
  if (!(pollIntervalMs >= 1)) throw new InputError("pollIntervalMs must be at least 1.");
}
