import { basename } from "node:path";
import { NO_FILTER } from "../../engine/expression/filter.js";
import type { CommitInfo } from "../../formats/format.js";
import { explainMissingFile } from "../../table/read/explain-missing.js";
import type { FilePlan, TableSnapshot } from "../../formats/snapshot.js";
import type { Position } from "../../formats/snapshot.js";
import { PROVIDERS } from "../../formats/providers.js";
import { isDate } from "../../util/built-ins.js";
import { InputError, quoted } from "../../util/errors.js";
import type { DataFile } from "../../model/table/data-file.js";
import type { Predicate } from "../../model/table/predicate.js";
import type { Input } from "../pruning/read.js";
import { withTableName } from "../../table/shared/context.js";
import type { ScanTasks } from "../../table/run/row-stream.js";
import { Scan, viewOf, type View } from "../../table/read/scan.js";
import type { Table } from "../../table/table.js";
import { toMillisecondsUp, toSelector, type At } from "../../table/shared/time-travel.js";
import { nameIn, type Cursor } from "../tokens/cursor.js";
import { METADATA_TABLES } from "../../formats/inspection.js";
import { COMMON_TABLES } from "../metadata/common-metadata.js";
import type { TableName } from "../tokens/token.js";
import type { Travel } from "../parser/travel.js";
import { fileColumnsOf, isFileColumn, partsWithFileColumns } from "./file-columns.js";
import { metadataTableOf, openMetadata } from "../metadata/metadata-tables.js";
import { splitName } from "../session/warehouse.js";
import { readPlainFiles } from "./plain-files.js";
import { withPosition } from "../tokens/error-positions.js";
import type { Scope } from "../session/scope.js";
import { resolveTravel } from "./time-travel.js";
import { currentSignal } from "../../storage/cancellation.js";
import { exactVersion } from "../../table/shared/version.js";

const fixed = (reading: ScanTasks): Input => ({ columns: reading.columns, read: () => Promise.resolve(reading) });

/** The name that a table goes by in a query that gives it no alias. */
export function defaultAlias({ parts, isPath }: TableName): string {
  return isPath ? basename(parts[0]!).replace(/\..*$/s, "") || "file" : parts.at(-1)!;
}

/** The name of the table whose rows or metadata a name in a catalog stands for. */
export function tableBehind(name: TableName): TableName {
  const isMetadata = name.parts.length > 2 && metadataTableOf(name.parts.at(-1)!) !== undefined;
  return isMetadata ? { ...name, parts: name.parts.slice(0, -1) } : name;
}

export async function openInput(scope: Scope, name: TableName, travel: Travel | undefined): Promise<Input> {
  const { warehouse } = scope;
  const pastOf = async (table: Table): Promise<TableSnapshot | undefined> =>
    travel && table.context.format.load(toSelector(await resolveTravel(table, travel)));
  const viewIn = async (table: Table, past: TableSnapshot | undefined): Promise<View> =>
    past ? viewOf(past) : scope.view(table);

  const temporary = warehouse.state.viewOf(name);
  if (temporary) {
    // Only its columns are asked for here. A query has the view's own query in the place of its name.
    const read = () => Promise.reject(new InputError(`The view ${quoted(temporary.name)} cannot be read here.`));
    return { columns: temporary.columns, read };
  }
  const [ownerName, suffix = ""] = splitName(name);
  const findOwner = async () => (ownerName && !warehouse.state.viewOf(ownerName) ? scope.find(ownerName) : undefined);
  const metadata = metadataTableOf(suffix);
  const owner = metadata && (await findOwner());
  if (owner && (metadata in COMMON_TABLES || !(await warehouse.hasTable(name)))) {
    if (travel && !METADATA_TABLES[metadata]) throw new InputError(`The ${metadata} of a table has no versions.`);
    return openMetadata(scope, owner, metadata, await pastOf(owner));
  }
  const pinned = travelIn(suffix);
  if (pinned && (await findOwner())?.context.format.refs && !(await warehouse.hasTable(name))) {
    if (travel) throw new InputError(`${suffix} names a version already.`);
    if (suffix.startsWith("tag_")) await requireTag((await findOwner())!, suffix.slice("tag_".length));
    return openInput(scope, ownerName!, pinned);
  }
  const reading = await readPlainFiles(scope, name);
  if (reading) {
    if (travel) throw new InputError("A plain file has no versions.");
    return { ...fixed(reading), origin: { file: name.parts[0]!, columns: reading.columns } };
  }

  const table = (await scope.find(name)) ?? (await warehouse.open(name));
  const past = await pastOf(table);
  const view = await viewIn(table, past);
  const state = scope.executor && (past ?? (await scope.snapshot(table)));
  const list = (predicate: Predicate): Promise<FilePlan> =>
    withTableName(table.location, () =>
      view.files({ ...NO_FILTER, predicate }).catch(async (error: unknown) => {
        throw await explainMissingFile(table.context, view.version, "metadata", error);
      }),
    );
  return {
    origin: state && { context: table.context, state, isNewest: !past && table.context.branch === undefined },
    columns: view.configuration.schema,
    hidden: state ? [] : fileColumnsOf(view.configuration.schema),
    stored: { isRemote: table.context.store.isRemote === true, list },
    read: async (predicate, used, { files: given, slice, inOrder, neverFails } = {}) => {
      const files = given ?? (used.some(isFileColumn) ? (await list(predicate)).files : undefined);
      const pruned: View = {
        ...view,
        predicate,
        slice,
        inOrder,
        neverFails,
        files: async () => (files ? { files, skipped: 0 } : list(predicate)),
      };
      const scan = new Scan(table.context, () => Promise.resolve(pruned), { signal: scope.work.signal });
      const reading = { ...(await scan.reading()), columns: used };
      if (!used.some(isFileColumn)) return reading;
      const inspection = scope.isSpark ? await table.context.format.inspection?.() : undefined;
      const pathOf = (file: DataFile): string => inspection?.recordedPath(file) ?? file.location;
      return { ...reading, parts: partsWithFileColumns(table.context, pruned, files!, pathOf) };
    },
  };
}

/** The version that Iceberg's `t.tag_x`, `t.snapshot_id_1` or `t.at_timestamp_1` names. */
function travelIn(suffix: string): At | undefined {
  const [, ref, snapshotId, time] = /^(?:tag_(.+)|snapshot_id_(\d+)|at_timestamp_(\d+))$/s.exec(suffix) ?? [];
  return ref ? { ref } : snapshotId ? { snapshotId } : time ? { timestamp: Number(time) } : undefined;
}

async function requireTag(table: Table, name: string): Promise<void> {
  if ((await table.refs({ signal: currentSignal() })).some((ref) => ref.name === name && ref.type === "branch"))
    throw new InputError(`${quoted(name)} is a branch, not a tag.`);
}

/** `table_changes(table, first [, last])`: versions or times, both included, as in Spark. */
export async function openChanges(scope: Scope, cursor: Cursor): Promise<Input> {
  cursor.expect("TABLE_CHANGES");
  const start = cursor.peek(1)?.start ?? 0;
  const [name, first, last, ...others] = cursor.parenthesizedList(() => cursor.constant());
  if (typeof name !== "string" || first === undefined || others.length > 0) {
    throw withPosition(
      new InputError("Write table_changes('table', first) or table_changes('table', first, last)."),
      start,
    );
  }
  const table = await scope.warehouse.open(nameIn(name, start));
  const at = (bound: unknown): At =>
    typeof bound === "string" || isDate(bound) ? { timestamp: bound } : { version: exactVersion(bound) };
  const { version, timestamp } = at(first);
  const isBefore = (entry: CommitInfo): boolean =>
    timestamp === undefined ? entry.version < version! : entry.timestamp < toMillisecondsUp(timestamp);
  if (version !== undefined) await table.snapshot({ version, signal: scope.work.signal });
  const commits = await withTableName(table.location, () => mainCommits(table));
  const from = commits.find(isBefore);
  // With no earlier version to compare with, every row of the oldest version would be reported as inserted.
  const oldest = commits.at(-1)?.version ?? 0;
  const { firstVersion } = PROVIDERS[table.format];
  if (from === undefined && (oldest < firstVersion ? await hasLostStart(table) : oldest > firstVersion)) {
    const message = `The versions before ${oldest} have expired, so changes can be told only from the one after it.`;
    throw withPosition(new InputError(message, { code: "VERSION_NOT_FOUND" }), start);
  }
  const to = last === undefined ? atPosition(await scope.view(table)) : at(last);
  return fixed(await table.changes({ from: from && atPosition(from), to, signal: scope.work.signal }).reading());
}

function atPosition({ version, snapshotId }: Position): At {
  return snapshotId === undefined ? { version } : { snapshotId };
}

/** For a table whose version numbers do not tell whether its first commits have expired. */
async function hasLostStart({ context: { format } }: Table): Promise<boolean> {
  return (await format.commitsSince({ version: 0 }, await format.load())) === "expired";
}

/** The commits that made a version and are no other branch's alone, newest first. */
async function mainCommits({ context }: Table): Promise<CommitInfo[]> {
  const commits: CommitInfo[] = [];
  for await (const commit of context.format.commitsAfter(-1)) if (commit.branch === undefined) commits.push(commit);
  return commits;
}
