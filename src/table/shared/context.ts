import type { Dialect } from "../../util/sql-dialects.js";
import type { Session } from "../../engine/duckdb/engine.js";
import type { Reader } from "../../engine/read/file-rows.js";
import type { FormatContext, TableFormat } from "../../formats/format.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { TableConfiguration, WriteSettings } from "../../model/table/configuration.js";
import { nameTable } from "../../util/errors.js";
import { maxStagedBytes, type DataStore, type Store } from "../../storage/store.js";
import { Committer } from "../../transaction/committer.js";
import type { CompactionJob } from "../../transaction/compaction/compaction.js";
import type { FileGroup } from "../../transaction/compaction/lost-groups.js";
import { Turns } from "../../transaction/turns/turns.js";
import type { SignalOptions, TableOptions, WriteResult } from "./options.js";
import { SeenOffsets } from "./seen-offsets.js";
import type { Runtime } from "../../runtime/runtime.js";
import { cancellable } from "../../storage/cancellation.js";

/** All that a table handle holds. */
export interface TableContext extends FormatContext {
  readonly runtime: Runtime;
  readonly store: DataStore;
  readonly format: TableFormat;
  readonly committer: Committer;
  readonly turns: Turns;
  readonly seenOffsets: SeenOffsets;
  readonly options: TableOptions;
  /** The dialect of the connection that handed out the handle. */
  readonly dialect?: Dialect | undefined;
  /** For a mirror: the table whose files it shows. */
  readonly owner?: string;
  /** As `CatalogTable.createdEmpty`. */
  readonly createdEmpty?: boolean | undefined;
  /** For a branch: the handle on the main branch. */
  readonly main?: TableContext;
  /** For a branch: its name. */
  readonly branch?: string;
  /** Set by the `maintain` option. It is told of each commit, and never throws. */
  readonly onCommit?: ((commit: WriteResult | "dropped-ref") => void) | undefined;
  /** Only for background maintenance: makes a commit at a moment when the runtime is not writing to the table. */
  readonly betweenWrites?: <T>(commit: () => Promise<T>) => Promise<T>;
  /** Replaces the engine in maintenance, so that the simulator can run maintenance without it. */
  readonly rowWork?: Pick<CompactionJob<FileGroup>, "deletedRowsOf" | "findRows" | "rewrite">;
}

/** A context before it has what it takes to commit. */
export type OpenedContext = Omit<TableContext, "committer" | "turns" | "seenOffsets">;

export function withCommitter(
  opened: OpenedContext,
  turns = new Turns(opened.format.root, opened, { lifetime: opened.runtime.lifetime }),
): TableContext {
  return {
    ...opened,
    turns,
    seenOffsets: new SeenOffsets(),
    committer: new Committer(opened.format, { ...opened, turns }),
  };
}

export function readerOf({ store }: TableContext, session: Session, { layout }: TableConfiguration): Reader {
  return { session, store, layout };
}

/**
 * Runs a public call, so that its signal stops it and any error names the table.
 *
 * A method whose only option is the signal may be passed as a callback, and then gets an index or an event in place of
 * its options. So it ignores unknown options, and has a last overload without them.
 */
export function runCall<T>(
  location: string | undefined,
  options: SignalOptions | undefined,
  work: () => Promise<T>,
): Promise<T> {
  return withTableName(location, () => cancellable(options?.signal, work));
}

/** Runs work so that any error names the table. */
export async function withTableName<T>(location: string | undefined, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw nameTable(error, location);
  }
}

/**
 * The signal to run Varve's own work under, or undefined if the table sends no requests. Passing a signal through the
 * asynchronous context slows every promise in the process, and a local disk has no request to abort.
 */
export function signalForRequests({ store, options }: TableContext, signal: AbortSignal): AbortSignal | undefined {
  return store.isRemote === true || options.catalog !== undefined ? signal : undefined;
}

/** A compaction must not aim at larger files than it can write, or it would find its own files too small every time. */
export function compactionSettings({ store }: { store: Store }, state: TableSnapshot): WriteSettings {
  const settings = state.writeSettings("optimize");
  const largest = maxStagedBytes(store);
  return largest < settings.targetFileSize ? { ...settings, targetFileSize: largest } : settings;
}
