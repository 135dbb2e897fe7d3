import type { Change } from "../../../model/table/change.js";
import { firstCodePoints } from "../../../model/table/transforms.js";
import { sumBy } from "../../../util/collections.js";
import { withoutUndefined } from "../../../util/objects.js";
import { VARVE_VERSION } from "../../../util/version.js";
import type { CommitInfo } from "../../format.js";
import { isVector, partitionKey } from "./delete-index.js";
import { DATA, DELETES, liveFiles, liveRows, total, type ManifestFile } from "./manifest-list.js";
import { EQUALITY_DELETES, POSITION_DELETES, type NewEntry } from "./manifest.js";
import type { SnapshotJson } from "../metadata/metadata.js";
import { userEntries, userMetadataOf } from "./user-metadata.js";

type Summary = Readonly<Record<string, string>>;

export const COMMIT_ID = "varve.commit-id";
/**
 * The summary key for the default partition spec at the time of the commit. Written once a table has more than one
 * spec.
 */
export const SPEC_ID = "varve.spec-id";
/** For a cherry-pick: the snapshot that it publishes. */
export const SOURCE_SNAPSHOT_ID = "source-snapshot-id";
export const BLIND = "varve.blind";
/** The ids of the applications whose version the commit set, joined by commas; `%` and `,` are escaped. */
const APP_IDS = "varve.app-ids";

/** Every later metadata file repeats each summary, so a long filter is cut. */
const MAX_FILTER_LENGTH = 1000;

/** What a snapshot does to its parent's files. */
export interface FileChanges {
  /** Both `added` and `removed` include delete files as well as data files. */
  readonly added: readonly NewEntry[];
  readonly removed: readonly NewEntry[];
  /** All the manifests of the snapshot. */
  readonly manifests: readonly ManifestFile[];
  readonly manifestsCreated: number;
  readonly manifestsReplaced: number;
}

export function buildSummary(change: Change, files: FileChanges, parent: SnapshotJson | undefined): Summary {
  const { added, removed, manifests } = files;
  const [plus, minus] = [tally(added), tally(removed)];
  const counts = {
    "added-data-files": plus.dataFiles,
    "added-records": plus.records,
    "deleted-data-files": minus.dataFiles,
    "deleted-records": minus.records,
    ...Object.fromEntries(Object.entries(plus.named).map(([key, count]) => [`added-${key}`, count])),
    ...Object.fromEntries(Object.entries(minus.named).map(([key, count]) => [`removed-${key}`, count])),
  };

  // Totals that the manifest list does not give are computed from the parent's, and omitted if the parent lacks them.
  const before = (key: string): number => (parent ? Number(parent.summary?.[key]) : 0);
  const deleteFiles = total(manifests, DELETES, liveFiles);
  const after = (key: keyof typeof plus.named): number => before(`total-${key}`) + plus.named[key] - minus.named[key];
  const deletesLeft = (kind: "position" | "equality"): number => (deleteFiles === 0 ? 0 : after(`${kind}-deletes`));
  const totals = {
    "changed-partition-count": new Set([...added, ...removed].map(partitionKey)).size,
    "total-records": total(manifests, DATA, liveRows),
    "total-files-size": after("files-size"),
    "total-data-files": total(manifests, DATA, liveFiles),
    "total-delete-files": deleteFiles,
    "total-position-deletes": deletesLeft("position"),
    "total-equality-deletes": deletesLeft("equality"),
    "manifests-created": files.manifestsCreated,
    "manifests-kept": manifests.length - files.manifestsCreated,
    "manifests-replaced": files.manifestsReplaced,
  };
  const rows = Object.entries(change.rows).map(
    ([kind, count]: [string, number]) => [`varve.rows-${kind}`, count] as const,
  );
  const numbers = [
    ...[...Object.entries(counts), ...rows].filter(([, count]) => count > 0),
    ...Object.entries(totals).filter(([, count]) => count >= 0),
  ];

  const { filter, appVersions } = change;
  return {
    operation:
      change.operation === "optimize"
        ? "replace"
        : removed.length === 0 && added.length === plus.dataFiles
          ? "append"
          : plus.dataFiles === 0
            ? "delete"
            : "overwrite",
    ...Object.fromEntries(numbers.map(([key, count]) => [key, String(count)])),
    ...userEntries(change.userMetadata),
    ...(change.cherryPicked !== undefined && { [SOURCE_SNAPSHOT_ID]: String(change.cherryPicked) }),
    "engine-name": "varve",
    "engine-version": VARVE_VERSION,
    [COMMIT_ID]: change.id,
    "varve.operation": change.operation,
    [BLIND]: String(change.blind),
    ...(filter !== undefined && { "varve.filter": shorten(filter) }),
    ...(appVersions.length > 0 && { [APP_IDS]: appVersions.map(({ appId }) => escapeId(appId)).join() }),
  };
}

export function describeSummary(summary: Summary): Omit<CommitInfo, "version" | "snapshotId" | "timestamp"> {
  // A commit that Spark makes for Varve has an id too, but none of Varve's counts.
  const isOwn = "varve.operation" in summary;
  // Writers leave out a count of zero, so it is unknown only where there are no counts at all.
  const count = (key: string, isCounted: boolean): number | undefined =>
    /^\d+$/.test(summary[key] ?? "") ? Number(summary[key]) : isCounted ? 0 : undefined;
  const hasCounts = "total-data-files" in summary;
  const operation = (summary["varve.operation"] ?? summary.operation ?? "unknown").toLowerCase();
  const engine = [summary["engine-name"], summary["engine-version"]].filter(Boolean).join("/");
  const rows = (kind: string): number | undefined =>
    count(`varve.rows-${kind}`, isOwn) ?? count(`spark.merge-into.num-target-rows-${kind}`, false);
  const info = {
    commitId: summary[COMMIT_ID],
    engine: engine || undefined,
    filter: summary["varve.filter"],
    userMetadata: userMetadataOf(summary),
    rowsInserted: !isOwn && operation === "append" ? count("added-records", false) : rows("inserted"),
    rowsUpdated: rows("updated"),
    rowsDeleted: rows("deleted"),
    filesAdded: count("added-data-files", hasCounts),
    filesRemoved: count("deleted-data-files", hasCounts),
  };
  return { operation, ...withoutUndefined(info) };
}

export function appIdsOf({ summary }: SnapshotJson): string[] {
  const ids = summary?.[APP_IDS]?.split(",") ?? [];
  return ids.map((id) => id.replace(/%2[5C]/g, decodeURIComponent));
}

function escapeId(id: string): string {
  return id.replace(/[%,]/g, encodeURIComponent);
}

function shorten(filter: string): string {
  const start = firstCodePoints(filter, MAX_FILTER_LENGTH);
  return start.length < filter.length ? `${start}...` : filter;
}

/** Counts files and rows. `named` has the counts whose summary keys are the same after `added-` and `removed-`. */
function tally(entries: readonly NewEntry[]) {
  const of = (content: number): NewEntry[] => entries.filter((entry) => entry.data_file.content === content);
  const records = (files: NewEntry[]): number => sumBy(files, (entry) => entry.data_file.record_count);
  const [data, positions, equalities] = [of(DATA), of(POSITION_DELETES), of(EQUALITY_DELETES)];
  const vectors = positions.filter(isVector).length;
  const named = {
    "files-size": sumBy(entries, ({ data_file: file }) => file.content_size_in_bytes ?? file.file_size_in_bytes),
    "delete-files": positions.length + equalities.length,
    dvs: vectors,
    "position-delete-files": positions.length - vectors,
    "equality-delete-files": equalities.length,
    "position-deletes": records(positions),
    "equality-deletes": records(equalities),
  };
  return { dataFiles: data.length, records: records(data), named };
}
