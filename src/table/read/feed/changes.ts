import type { TableFormat } from "../../../formats/format.js";
import { selectorOf, type Position, type TableSnapshot } from "../../../formats/snapshot.js";
import type { TableConfiguration } from "../../../model/table/configuration.js";
import { walkFields } from "../../../model/types/schema.js";
import { formatType } from "../../../model/types/types.js";
import { cancellable } from "../../../storage/cancellation.js";
import { InputError } from "../../../util/errors.js";
import { checkKeys } from "../../../util/known-keys.js";
import { once } from "../../../util/promises.js";
import type { ChangeType } from "../../run/change-feed.js";
import { pickColumns, RowStream, type ScanTask, type ScanTasks } from "../../run/row-stream.js";
import type { TableContext } from "../../shared/context.js";
import { WORK_KEYS, type WorkOptions } from "../../shared/options.js";
import { toSelector, type At } from "../../shared/time-travel.js";
import type { AnyVersion } from "../../shared/version.js";
import { explainMissingFile } from "../explain-missing.js";
import { checkColumnsSurvive, replacesTable } from "./column-history.js";
import { stamped, stepParts, withChangeColumns } from "./commit-rows.js";
import { diffParts, type Diff } from "./row-diff.js";
import { columnIdOf } from "./selection.js";
import { checkPollInterval, filesOf, isSameVersion, ROW_CHANGES, stepsAfter, type Step } from "./steps.js";

/** Which changes to read. */
export interface ChangesOptions<
  Column extends string = string,
  Version extends AnyVersion = number,
> extends WorkOptions {
  /**
   * Reads the changes made after this version. By default it starts with the rows of the oldest version, as inserts.
   */
  readonly from?: Version | At<Version>;
  /** Reads the changes up to and including this version. By default the newest. */
  readonly to?: Version | At<Version>;
  /**
   * Gives only the net difference between the two versions. A row that was inserted and then deleted does not appear.
   *
   * This also works backwards, and across expired versions and Iceberg's restores.
   */
  readonly net?: boolean;
  /** Columns that identify a row, so that a delete and an insert with the same key are reported as an update. */
  readonly key?: readonly Column[];
  /**
   * Keeps reading new versions as they are committed, until the signal or the caller stops it.
   *
   * It fails when the table's columns change. To read through such changes, use `commits`.
   */
  readonly follow?: boolean;
  /** With `follow`, how often to look for new versions, in milliseconds. By default 1000. */
  readonly pollIntervalMs?: number;
}

/** A changed row, with the kind of change and the version and time of the commit that made it. */
export type RowChange<Row, Timestamp = Date | string, Long = bigint> = Row & {
  _change_type: ChangeType;
  _commit_version: Long;
  _commit_timestamp: Timestamp;
};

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
  checkPollInterval(pollIntervalMs);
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
  const columns = withChangeColumns(schema);
  const diff = { context, configuration: to.configuration, key: options.key && pickColumns(schema, options.key) };
  const between = (start: TableSnapshot | undefined, end: TableSnapshot): AsyncIterable<ScanTask> =>
    net ? netChange(diff, start, end) : eachCommit(diff, start, end);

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
  return { columns, parts, explain: (error) => explainMissingFile(context, from?.version ?? 0, "data", error) };
}

/**
 * Compares columns by id or physical name too, because one that was dropped and added again has the same name and type.
 */
function hasSameColumns(before: TableConfiguration, after: TableConfiguration): boolean {
  const shapeOf = ({ schema: fields, layout }: TableConfiguration): string =>
    JSON.stringify([
      formatType({ kind: "struct", fields }),
      Array.from(walkFields(fields), ({ field }) => columnIdOf(field, layout)),
    ]);
  return shapeOf(before) === shapeOf(after);
}

async function* eachCommit(diff: Diff, from: TableSnapshot | undefined, to: TableSnapshot): AsyncGenerator<ScanTask> {
  const { format } = diff.context;
  const start = from ?? (await oldestAncestor(format, to));
  const steps = await stepsAfter(format, start, to);
  if (typeof steps === "string") {
    throw new InputError(
      `The commits from version ${start.version} to version ${to.version} cannot be told one by one: ` +
        "some have expired, or the table was rolled back. Ask for the net change.",
      { code: "VERSION_NOT_FOUND" },
    );
  }
  await checkReplacements(diff, steps);
  if (!from) yield* netChange(diff, undefined, start);
  for (const step of steps) yield* stamped(stepParts(diff, step), step.commit, diff.configuration.schema);
}

async function checkReplacements({ configuration }: Diff, steps: readonly Step[]): Promise<void> {
  // The operations take another reading of the history, which appends and commits with change files do not need.
  const mayReplace = ({ commit }: Step): boolean =>
    commit.changesConfiguration || (commit.changesRows && !commit.onlyAdds && !commit.changeFiles?.length);
  if (!steps.some(mayReplace)) return;
  for (const step of steps) {
    if (replacesTable(await step.operation()))
      checkColumnsSurvive((await step.before()).configuration, configuration, step.commit.version);
  }
}

async function* netChange(diff: Diff, from: TableSnapshot | undefined, to: TableSnapshot): AsyncGenerator<ScanTask> {
  if (from && !hasSameColumns(from.configuration, to.configuration)) {
    const [first, last] = [Math.min(from.version, to.version), Math.max(from.version, to.version)];
    for await (const { operation, version } of diff.context.format.commitsAfter(first))
      if (replacesTable(operation) && version <= last)
        checkColumnsSurvive(from.configuration, to.configuration, version);
  }
  yield* stamped(diffParts(diff, from && (await filesOf(from)), await filesOf(to)), to, diff.configuration.schema);
}

/**
 * The oldest version that can be loaded and is an ancestor of `to`. The history can list commits that are too old to
 * load, or that are on another branch.
 */
async function oldestAncestor(format: TableFormat, to: TableSnapshot): Promise<TableSnapshot> {
  const history: Position[] = [];
  for await (const commit of format.commitsAfter(-1)) history.push(commit);
  for (const commit of history.reverse()) {
    if (commit.version > to.version || isSameVersion(commit, to)) break;
    const state = await format.load(selectorOf(commit)).catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
    });
    if (state && (await format.commitsBetween(state, to, ROW_CHANGES))) return state;
  }
  return to;
}
