import { encodeContainer } from "../../../src/formats/iceberg/avro/container.js";
import { entrySchema } from "../../../src/formats/iceberg/manifest/manifest-schemas.js";
import { MANIFEST_FILE } from "../../../src/formats/iceberg/manifest/manifest-schemas.js";
import { readManifestList } from "../../../src/formats/iceberg/manifest/manifest-list.js";
import { icebergFactory } from "../../../src/formats/iceberg/factory.js";
import { parseJson, stringifyJson } from "../../../src/formats/codecs/json.js";
import { fromUtf8, toUtf8 } from "../../../src/util/bytes.js";
import { parsePartitioning } from "../../../src/model/table/partitioning.js";
import { ALL_ROWS } from "../../../src/model/table/predicate.js";
import { nameOf } from "../../../src/storage/location.js";
import { MemoryStore } from "../../../src/storage/memory-store.js";
import { systemEnvironment } from "../../../src/storage/system-environment.js";

export const column = (id, name, type) => {
  return { id, name, physicalName: name, required: false, type: typeof type === "string" ? { kind: type } : type };
};
export const [ID, NAME] = [column(1, "id", "int"), column(2, "name", "string")];

export function newFile(name, partition = [], bounds = {}) {
  const metrics = Object.entries(bounds).map(([id, known]) => [
    Number(id),
    { values: 10, nulls: 0, bytes: 1, ...known },
  ]);
  return { relativePath: `data/${name}`, size: 100, rows: 10, spec: { id: 0 }, partition, metrics: new Map(metrics) };
}

export const change = (parts) => ({
  id: systemEnvironment.uuid(),
  operation: parts.removed || parts.withDeletes ? "delete" : "append",
  blind: !parts.removed && !parts.withDeletes,
  added: [],
  removed: [],
  withDeletes: [],
  appVersions: [],
  rows: { inserted: 0, updated: 0, deleted: 0 },
  ...parts,
});

export const names = (files) => files.map((file) => nameOf(file.location));
export const namesIn = async (state, predicate = ALL_ROWS) => names((await state.files(predicate)).files);

/** A table at /t in memory, with the means to edit it as another engine would. */
export async function newTable({ schema = [ID, NAME], partitionBy = [], properties = {}, added = [] } = {}) {
  const clock = { now: 1000 };
  const store = new MemoryStore(() => clock.now);
  const context = { store, environment: { ...systemEnvironment, now: () => clock.now } };
  const format = icebergFactory.at("/t", context);
  const draft = format.draft({ schema, partitioning: parsePartitioning(partitionBy, schema), properties });
  const creation = change({ operation: "create", added });
  await (await format.prepare(draft, creation)).attempt(draft);

  const open = (location = "/t") => icebergFactory.find(location, context);

  async function commit(parts) {
    const head = await format.load();
    return (await (await format.prepare(head, change(parts))).attempt(head)).state;
  }

  const append = (...file) => commit({ added: [newFile(...file)] });
  const avroFiles = async () => (await store.list("/t/metadata")).filter((name) => name.endsWith(".avro"));
  return { clock, store, format, draft, creation, open, commit, append, avroFiles, ...otherWriter(format, store) };
}

/** Edits a table as another engine would. */
export function otherWriter(format, store) {
  const json = async () => parseJson(fromUtf8(await store.read((await format.load()).parts.source.location)), "");

  async function edit(mutate) {
    const metadata = await json();
    mutate(metadata);
    const next = (await format.load()).parts.source.location.replace(
      /\d+(?=\.metadata\.json$)/,
      (number) => Number(number) + 1,
    );
    await store.put(next, toUtf8(stringifyJson(metadata)));
  }

  /** Commits one manifest of files, or of deletes, with no summary counts. */
  async function addForeign(files, { specId = 0, operation = "overwrite" } = {}) {
    const head = await format.load();
    const { table, snapshot } = head.parts;
    const id = head.version + 1;
    const defaults = { content: 0, file_format: "parquet", partition: [], record_count: 1, file_size_in_bytes: 1 };
    const entries = files.map(({ sequence_number, ...file }) => {
      return { status: 1, sequence_number, data_file: { ...defaults, ...file } };
    });
    const bytes = encodeContainer(entrySchema(table.resolved.spec(specId).tuple), entries, {}, new Uint8Array(16));
    const counts = MANIFEST_FILE.fields.filter(({ name }) => name.endsWith("_count")).map(({ name }) => [name, 0]);
    const manifest = {
      ...Object.fromEntries(counts),
      ...{
        manifest_path: `${format.root}/metadata/m${id}.avro`,
        manifest_length: bytes.length,
        partition_spec_id: specId,
      },
      ...{ content: files[0].content ? 1 : 0, sequence_number: id, min_sequence_number: id },
      ...{ added_snapshot_id: BigInt(id), added_files_count: files.length },
    };
    const list = `${format.root}/metadata/list${id}.avro`;
    const manifests = [manifest, ...(await readManifestList(table, snapshot))];
    await store.put(manifest.manifest_path, bytes);
    await store.put(list, encodeContainer(MANIFEST_FILE, manifests, {}, new Uint8Array(16)));
    await edit((metadata) => {
      metadata.snapshots.push({
        ...{ "snapshot-id": id, "parent-snapshot-id": head.snapshotId, "sequence-number": id, "timestamp-ms": 1 },
        ...{ "manifest-list": list, summary: { operation } },
      });
      Object.assign(metadata, { "current-snapshot-id": id, "last-sequence-number": id, refs: {} });
    });
    return format.load();
  }

  return { json, edit, addForeign };
}
