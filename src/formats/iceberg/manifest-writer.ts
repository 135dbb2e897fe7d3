import { uuidToBytes } from "../../model/bytes.js";
import type { Environment } from "../../model/environment.js";
import { stringifyJson } from "../json.js";
import { encodeContainer } from "./avro/container.js";
import type { RecordShape } from "./avro/shape.js";
import { WRITTEN_VERSION } from "./features.js";
import { DATA, type ManifestFile } from "./manifest-list.js";
import { MANIFEST_FILE, version2Shape } from "./manifest-shapes.js";
import { ADDED, DELETED, EXISTING, type ManifestEntry, type TableFiles } from "./manifest.js";
import { mapInParallel } from "./parallel.js";
import type { IcebergSpec } from "./partition-spec.js";
import { summarize } from "./statistics.js";

/** Stands for the sequence number of the snapshot until an attempt gives it one. */
const UNASSIGNED = Infinity;

const writtenShapes = new WeakMap<IcebergSpec, RecordShape>();

/** Writes the manifests and manifest lists of one snapshot, over all its attempts, and remembers what it wrote. */
export class ManifestWriter {
  readonly #table: TableFiles;
  readonly #environment: Environment;
  readonly #snapshotId: bigint;
  readonly #uuid: string;
  readonly #paths: string[] = [];
  #writes: Promise<void>[] = [];

  constructor(table: TableFiles, snapshotId: bigint, environment: Environment) {
    this.#table = table;
    this.#environment = environment;
    this.#snapshotId = snapshotId;
    this.#uuid = environment.uuid();
  }

  /** Starts to write a manifest, which holds no sequence number of this snapshot and so serves every attempt. */
  manifest(spec: IcebergSpec, content: number, entries: readonly ManifestEntry[]): ManifestFile {
    const { schemaText, schemaId } = this.#table.binding;
    if (!writtenShapes.has(spec)) writtenShapes.set(spec, version2Shape(spec.entryShape));
    const { path, length } = this.#write(`${this.#uuid}-m${this.#paths.length}`, writtenShapes.get(spec)!, entries, {
      schema: schemaText,
      "schema-id": String(schemaId),
      "partition-spec": stringifyJson(spec.json.fields),
      "partition-spec-id": String(spec.id),
      content: content === DATA ? "data" : "deletes",
    });

    const [files, rows] = [new Float64Array(3), new Float64Array(3)];
    let oldest = UNASSIGNED;
    for (const { status, sequence_number = UNASSIGNED, data_file } of entries) {
      files[status]!++;
      rows[status]! += data_file.record_count;
      if (status !== DELETED) oldest = Math.min(oldest, sequence_number);
    }
    const types = spec.fields.map((field) => field.type);
    const partitions = entries.map((entry) => entry.data_file.partition);
    return {
      manifest_path: path,
      manifest_length: length,
      partition_spec_id: spec.id,
      content,
      sequence_number: UNASSIGNED,
      min_sequence_number: oldest,
      added_snapshot_id: this.#snapshotId,
      added_files_count: files[ADDED],
      existing_files_count: files[EXISTING],
      deleted_files_count: files[DELETED],
      added_rows_count: rows[ADDED],
      existing_rows_count: rows[EXISTING],
      deleted_rows_count: rows[DELETED],
      partitions: summarize(types, partitions),
    };
  }

  /** Starts to write the manifest list of one attempt, and gives its path. */
  list(manifests: readonly ManifestFile[], sequenceNumber: number, parentId: bigint | undefined): string {
    const assign = (number: number): number => (number === UNASSIGNED ? sequenceNumber : number);
    const records = manifests.map((manifest) => ({
      ...manifest,
      sequence_number: assign(manifest.sequence_number),
      min_sequence_number: assign(manifest.min_sequence_number),
    }));
    return this.#write(`snap-${this.#snapshotId}-${this.#paths.length}-${this.#uuid}`, MANIFEST_FILE, records, {
      "snapshot-id": String(this.#snapshotId),
      "parent-snapshot-id": String(parentId ?? null),
      "sequence-number": String(sequenceNumber),
    }).path;
  }

  /** Waits for every write that was started, and throws if any failed. */
  async flush(): Promise<void> {
    const results = await Promise.allSettled(this.#writes);
    this.#writes = [];
    const failed = results.find((result) => result.status === "rejected");
    if (failed) throw failed.reason;
  }

  /** Deletes what it wrote, apart from these paths. What it cannot delete is only litter. */
  async discard(keep: ReadonlySet<string> = new Set()): Promise<void> {
    await Promise.allSettled(this.#writes);
    const { store, avro, binding } = this.#table;
    const locations = this.#paths.filter((path) => !keep.has(path)).map((path) => binding.paths.resolve(path));
    await mapInParallel(locations, async (location) => {
      avro.forget(location);
      await store.delete(location).catch(() => undefined);
    });
  }

  #write(
    name: string,
    shape: RecordShape,
    records: readonly unknown[],
    header: Record<string, string>,
  ): { path: string; length: number } {
    const { avro, binding } = this.#table;
    const marker = uuidToBytes(this.#environment.uuid());
    const bytes = encodeContainer(shape, records, { ...header, "format-version": String(WRITTEN_VERSION) }, marker);
    const path = binding.paths.record(`metadata/${name}.avro`);
    const write = avro.write(binding.paths.resolve(path), bytes);
    // `flush` reports a failure; until then it must not count as unhandled.
    write.catch(() => undefined);
    this.#paths.push(path);
    this.#writes.push(write);
    return { path, length: bytes.length };
  }
}
