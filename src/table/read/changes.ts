import { fileGroups } from "../../engine/read/file-rows.js";
import { liveRows } from "../../engine/read/live-rows.js";
import { literal, sqlNames } from "../../engine/sql/sql-text.js";
import type { Commit, TableFormat } from "../../formats/format.js";
import { selectorOf, type TableSnapshot } from "../../formats/snapshot.js";
import type { DataFile } from "../../model/table/data-file.js";
import type { TableConfiguration } from "../../model/table/configuration.js";
import { InputError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { newField } from "../../model/schema/schema-spec.js";
import { findField, walkFields } from "../../model/types/schema.js";
import { formatType, type Schema } from "../../model/types/types.js";
import { CHANGE_TYPE, type ChangeType } from "../run/change-feed.js";
import { readerOf, type TableContext } from "../shared/context.js";
import { WORK_KEYS, type WorkOptions } from "../shared/options.js";
import { diffParts, inSchemaOf, type Diff } from "./row-diff.js";
import { once, pickColumns, RowStream, type ScanTask, type ScanTasks } from "../run/row-stream.js";
import { toSelector, type At } from "../shared/time-travel.js";
import { cancellable } from "../../storage/cancellation.js";
import { explainLoss } from "./explain-missing.js";
import type { AnyVersion } from "../shared/version.js";

/** Which changes to read. */
export interface ChangesOptions<
  Column extends string = string,
  Version extends AnyVersion = number,
> extends WorkOptions {
  /** The changes after this version. By default the oldest version's rows come first, as inserts. */
  readonly from?: Version | At<Version>;
  /** Up to this version, and including it. By default the newest. */
  readonly to?: Version | At<Version>;
  /**
   * Gives only the net difference between the two versions. A row that was inserted and then deleted does not appear.
   */
  readonly net?: boolean;
  /** Columns that identify a row, so that a delete and an insert with the same key are reported as an update. */
  readonly key?: readonly Column[];
  /** Keeps reading new versions as they are committed, until the signal or the caller stops it. */
  readonly follow?: boolean;
  /** How often to look for new versions when following. Default 1000. */
  readonly pollIntervalMs?: number;
}

/** A row as it was or became, with what happened to it and when. */
export type RowChange<Row, Timestamp = Date | string, Long = bigint> = Row & {
  _change_type: ChangeType;
  _commit_version: Long;
  _commit_timestamp: Timestamp;
};

const STAMP = [newField("_commit_version", { kind: "long" }), newField("_commit_timestamp", { kind: "timestamptz" })];

const ROW_CHANGES = { files: true, rowsOnly: true };

export function changes<Change>(context: TableContext, options: ChangesOptions<string, AnyVersion>): RowStream<Change> {
  return new RowStream(
    context,
    options,
    once(() => cancellable(options?.signal, () => planChanges(context, options))),
  );
}

async function planChanges(context: TableContext, options: ChangesOptions<string, AnyVersion>): Promise<ScanTasks> {
  checkKeys(options, ["from", "to", "net", "key", "follow", "pollIntervalMs", ...WORK_KEYS], "changes");
  const { format, environment } = context;
  const { net, follow, pollIntervalMs = 1000, signal } = options;
  if (follow && options.to !== undefined) throw new InputError("Give one of to and follow, not both.");
  if (!(pollIntervalMs >= 1)) throw new InputError("pollIntervalMs must be at least 1.");
  const load = (at: AnyVersion | At<AnyVersion> = {}): Promise<TableSnapshot> =>
    format.load(toSelector(typeof at === "object" ? at : { version: at }));
  const from = options.from === undefined ? undefined : await load(options.from);
  const to = await load(options.to);
  if (from && from.version > to.version && !net) {
    throw new InputError(
      `Version ${from.version} comes after version ${to.version}. To compare them backwards, ask for the net change.`,
    );
  }

  const { schema } = to.configuration;
  const columns = [...schema, CHANGE_TYPE, ...STAMP];
  const taken = columns.slice(schema.length).find(({ name }) => findField(schema, name));
  if (taken) throw new InputError(`The table has a column ${taken.name}, and changes need that name.`);
  const diff = { context, configuration: to.configuration, key: options.key && pickColumns(schema, options.key) };
  const between = (start: TableSnapshot | undefined, end: TableSnapshot): AsyncIterable<ScanTask> =>
    net ? stamped(diffParts(diff, start, end), end, schema) : eachCommit(diff, start, end);

  async function* parts(): AsyncGenerator<ScanTask> {
    yield* between(from, to);
    for (let seen = to; follow;) {
      await environment.sleep(pollIntervalMs, signal);
      const head = await format.load();
      if (isSameVersion(head, seen)) continue;
      if (!hasSameColumns(to.configuration, head.configuration)) {
        throw new InputError(`The columns have changed since version ${seen.version}. Follow again from that version.`);
      }
      yield* between(seen, head);
      seen = head;
    }
  }
  return { columns, parts, explain: (error) => explainLoss(context, from?.version ?? 0, "data", error) };
}

/** Compares snapshot ids too, because in Iceberg's format version 1 every snapshot has sequence number 0. */
function isSameVersion(a: Pick<Commit, "version" | "snapshotId">, b: Pick<Commit, "version" | "snapshotId">): boolean {
  return a.version === b.version && a.snapshotId === b.snapshotId;
}

/**
 * Compares columns by id or physical name too, because one that was dropped and added again has the same name and type.
 */
function hasSameColumns(before: TableConfiguration, after: TableConfiguration): boolean {
  const identity = before.layout.matchBy === "id" ? "id" : "physicalName";
  const shapeOf = ({ schema: fields }: TableConfiguration): string =>
    JSON.stringify([
      formatType({ kind: "struct", fields }),
      Array.from(walkFields(fields), ({ field }) => field[identity]),
    ]);
  return shapeOf(before) === shapeOf(after);
}

async function* eachCommit(diff: Diff, from: TableSnapshot | undefined, to: TableSnapshot): AsyncGenerator<ScanTask> {
  const { format } = diff.context;
  const { schema } = diff.configuration;
  const history = await historyAfter(format, from?.version ?? -1);
  const start = from ?? (await oldestAncestor(format, history, to));
  if (!from) yield* stamped(diffParts(diff, undefined, start), start, schema);
  const commits = await format.commitsBetween(start, to, ROW_CHANGES);
  if (!commits) {
    throw new InputError(
      `The commits from version ${start.version} to version ${to.version} cannot be told one by one: ` +
        "some have expired, or the table was rolled back. Ask for the net change.",
      { code: "VERSION_NOT_FOUND" },
    );
  }

  let previous: Commit | undefined;
  let loaded = start;
  const stateOf = async (commit: Commit): Promise<TableSnapshot> =>
    isSameVersion(commit, loaded) ? loaded : (loaded = await format.load(selectorOf(commit)));
  for (const commit of commits) {
    if (commit.changesRows && (commit.changeFiles?.length || commit.onlyAdds)) {
      yield* stamped(fileParts(diff, commit), commit, schema);
    } else if (commit.changesRows) {
      const before = previous ? await stateOf(previous) : start;
      const hints = {
        touches: (file: DataFile) => commit.touches(file),
        isUpdate: history.get(commit.version) === "update",
      };
      yield* stamped(diffParts(diff, before, await stateOf(commit), hints), commit, schema);
    }
    previous = commit;
  }
}

/** The operation of each version, newest first. */
async function historyAfter(format: TableFormat, version: number): Promise<Map<number, string>> {
  const operations = new Map<number, string>();
  for await (const info of format.commitsAfter(version)) operations.set(info.version, info.operation);
  return operations;
}

/**
 * The oldest version that can be loaded and is an ancestor of `to`. The history can list commits that are too old to
 * load, or that are on another branch.
 */
async function oldestAncestor(
  format: TableFormat,
  history: ReadonlyMap<number, string>,
  to: TableSnapshot,
): Promise<TableSnapshot> {
  for (const version of [...history.keys()].reverse()) {
    if (version >= to.version) break;
    const state = await format.load({ version }).catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
    });
    if (state && (await format.commitsBetween(state, to, ROW_CHANGES))) return state;
  }
  return to;
}

/** Reads a commit's changes from its change files or, if it has none, from the files that it added. */
function* fileParts({ context, configuration }: Diff, commit: Commit): Generator<ScanTask> {
  const isFeed = Boolean(commit.changeFiles?.length);
  const schema = [...configuration.schema, CHANGE_TYPE];
  for (const group of fileGroups(context.store, isFeed ? commit.changeFiles! : commit.added)) {
    const files = inSchemaOf(configuration, commit.configuration, group);
    yield async (session) => {
      const rows = await liveRows(
        readerOf(context, session, configuration),
        files,
        schema,
        isFeed ? schema : configuration.schema,
      );
      return isFeed ? rows : `SELECT *, 'insert' AS ${sqlNames(schema).at(-1)} FROM (${rows})`;
    };
  }
}

async function* stamped(
  parts: Iterable<ScanTask> | AsyncIterable<ScanTask>,
  { version, timestamp }: Pick<Commit, "version" | "timestamp">,
  schema: Schema,
): AsyncGenerator<ScanTask> {
  const values = [BigInt(version), BigInt(timestamp) * 1000n];
  const stamp = STAMP.map((field, index) => `${literal(field.type, values[index]!)} AS ${field.name}`);
  const select = [...sqlNames([...schema, CHANGE_TYPE]), ...stamp].join(", ");
  for await (const part of parts) yield async (session) => `SELECT ${select} FROM (${await part(session)})`;
}
