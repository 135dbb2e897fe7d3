import {
  damage,
  FROM_BACKUP,
  unlessCorrupt,
  warning,
  type MetadataCheck,
  type MetadataCheckOptions,
  type Finding,
  type VersionRange,
  type UsedFile,
} from "../../check.js";
import type { FormatContext, TableFormat } from "../../format.js";
import { mapInParallel } from "../../../util/parallel.js";
import { checkMetadataFiles } from "./check-metadata.js";
import { AvroFiles } from "../avro/files.js";
import { ResolvedMetadata } from "../metadata/resolved-metadata.js";
import { ancestorIds } from "../metadata/snapshot-refs.js";
import { IcebergFile } from "../snapshot/data-file.js";
import { isVector } from "../manifest/delete-index.js";
import { oldestFirst, versionOf } from "../metadata/snapshots.js";
import { DATA, liveFiles, liveRows, readManifestList, total, type ManifestFile } from "../manifest/manifest-list.js";
import { fileKey, readManifest, type LiveEntry } from "../manifest/manifest.js";
import type { TableFiles } from "../manifest/table-files.js";
import { deletionVector } from "../snapshot/deletion-vectors.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";
import { liveFileOf } from "./verify.js";

const SNAPSHOT_REMEDY =
  `${FROM_BACKUP} With no backup, expire the versions that need it. If the newest is one of them, ` +
  "scan the last good version into a new table.";

/** Reads every snapshot's manifest list, and then each manifest once, however many snapshots share it. */
export async function checkMetadata(
  format: TableFormat<IcebergSnapshot>,
  { store }: FormatContext,
  { signal }: MetadataCheckOptions,
): Promise<MetadataCheck> {
  const findings: Finding[] = [];
  const source = await checkMetadataFiles(format, store, findings);
  if (!source) return { versions: [], findings, files: [] };
  const { metadata } = source;
  const resolved = await unlessCorrupt(
    () => new ResolvedMetadata(metadata, metadata["current-schema-id"], format.root, source.location),
    (message) => findings.push(damage(source.location, message)),
  );
  if (!resolved) return { versions: [], findings, files: [] };
  const table = { store, avro: new AvroFiles(store), resolved, snapshots: metadata.snapshots };
  const snapshots = oldestFirst(metadata);

  const manifests = new Map<string, { manifest: ManifestFile; spans: VersionRange[] }>();
  const schemas = new Set(metadata.schemas.map((schema) => schema["schema-id"]));
  for (const [index, snapshot] of snapshots.entries()) {
    signal?.throwIfAborted();
    const path = snapshot["manifest-list"];
    const file = path ? resolved.paths.resolve(path) : source.location;
    const report = (message: string, at = file) =>
      findings.push(damage(at, message, [{ first: index, last: index }], SNAPSHOT_REMEDY));
    if (!schemas.has(snapshot["schema-id"] ?? metadata["current-schema-id"])) {
      report(`${source.location} lacks the schema of snapshot ${snapshot["snapshot-id"]}.`, source.location);
    }
    const listed = await unlessCorrupt(() => readManifestList(table, snapshot), report);
    if (!listed) continue;
    for (const manifest of listed) {
      const { spans } = manifests.get(manifest.manifest_path) ?? { spans: [] as VersionRange[] };
      if (spans.length === 0) manifests.set(manifest.manifest_path, { manifest, spans });
      const last = spans.at(-1);
      if (last?.last === index) report(`${file} lists ${manifest.manifest_path} twice.`);
      else if (last?.last === index - 1) last.last = index;
      else spans.push({ first: index, last: index });
    }
    const [claimed, found] = [Number(snapshot.summary?.["total-data-files"]), total(listed, DATA, liveFiles)];
    if (Math.abs(claimed - found) > 0) {
      findings.push(warning(file, `${file} lists ${found} data files, but its snapshot's summary says ${claimed}.`));
    }
  }

  const line = ancestorIds(metadata, metadata["current-snapshot-id"]);
  const current = snapshots.findLastIndex((it) => it["snapshot-id"] === metadata["current-snapshot-id"]);
  const currentFiles = new Set<string>();
  const files = await mapInParallel([...manifests.values()], async ({ manifest, spans }) => {
    signal?.throwIfAborted();
    const file = resolved.paths.resolve(manifest.manifest_path);
    const entries = await unlessCorrupt(
      () => readManifest(table, manifest),
      (message) => findings.push(damage(file, message, spans, SNAPSHOT_REMEDY)),
    );
    if (!entries) return [];
    findings.push(...countWarnings(file, manifest, entries, (await store.stat(file))?.size));
    if (manifest.content === DATA && spans.some(({ first, last }) => first <= current && current <= last)) {
      const twice = entries.filter((entry) => currentFiles.size === currentFiles.add(fileKey(entry)).size)[0];
      const message = `${file} lists ${twice?.data_file.file_path}, which the current snapshot has already.`;
      if (twice) findings.push(warning(file, message, "Its rows are read twice. If that is not meant, delete them."));
    }
    return entries.map((entry) => usedFile(table, entry, spans));
  });

  const versions = snapshots.map((snapshot) => ({
    version: versionOf(snapshot),
    snapshotId: snapshot["snapshot-id"],
    aside: !line.has(snapshot["snapshot-id"]),
  }));
  return { versions: current >= 0 ? versions : [...versions, { version: 0 }], findings, files: files.flat() };
}

/**
 * Warnings for lengths and counts that differ from the manifest list's. Real writers get them wrong, and reads still
 * work.
 */
function countWarnings(file: string, manifest: ManifestFile, entries: readonly LiveEntry[], size = NaN): Finding[] {
  const rows = entries.reduce((sum, entry) => sum + entry.data_file.record_count, 0);
  const measures = [
    ["bytes", size, manifest.manifest_length],
    ["files", entries.length, liveFiles(manifest)],
    ["rows", rows, liveRows(manifest)],
  ] as const;
  return measures
    .filter(([, found, recorded]) => Math.abs(found - recorded) > 0)
    .map(([unit, found, recorded]) => warning(file, `${file} has ${found} ${unit}, but its list says ${recorded}.`));
}

function usedFile(table: TableFiles, entry: LiveEntry, spans: VersionRange[]): UsedFile {
  const { resolved } = table;
  const { data_file: file } = entry;
  const used = { ...liveFileOf(table, entry), spans, size: file.file_size_in_bytes };
  if (file.content === DATA) {
    const isParquet = file.file_format.toUpperCase() === "PARQUET";
    return isParquet
      ? { ...used, data: { file: new IcebergFile(entry, resolved), configuration: resolved.configuration } }
      : used;
  }
  return isVector(entry) ? { ...used, verify: async () => deletionVector(table, entry).load() } : used;
}
