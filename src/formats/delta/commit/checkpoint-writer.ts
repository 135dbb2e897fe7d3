// Writes a checkpoint, and then `_last_checkpoint`.
//
// Invariant: a checkpoint holds exactly the reconciled actions of its version, less expired tombstones and transaction
// ids. The hint is written last, so it never names a checkpoint that is not yet there.
//
// Races: two writers may checkpoint the same version, which is harmless because either file is correct. The table may
// be replaced while its log is being read, so that is checked before the file is stored.
//
// Specification: "Checkpoints", "Classic checkpoint" and "Last Checkpoint File".

import { ByteWriter, ParquetWriter } from "hyparquet-writer";
import type { FileAction } from "../log/actions.js";
import { checkpointColumns } from "./checkpoint-schema.js";
import { publishRatified } from "./publishing.js";
import { writeHint } from "../log/last-checkpoint.js";
import { checkpointLocation, type Checkpoint } from "../log/log.js";
import { replayFiles } from "../snapshot/log-replay.js";
import { withSegment, type Segment } from "../log/log-segment.js";
import { setting } from "../metadata/properties.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import { reportMaintenance } from "../../../util/events/maintenance-events.js";

const GROUP_ROWS = 20_000;

/** One action, under the name of its column. */
type Row = readonly [kind: string, record: object];

/**
 * Writes a single Parquet file under the classic name, which both V1 and V2 checkpoints may use, and then the hint.
 * Actions are encoded one row group at a time, so only the compressed file is held in memory whole.
 */
export function writeCheckpoint(state: DeltaSnapshot, now: number, { writesHint = true } = {}): Promise<Checkpoint> {
  const {
    log: { root, environment, emit },
    version,
  } = state;
  if (!environment) return store(state, now, writesHint);
  const task = { table: root, task: "checkpoint", detailsOf: () => ({ version }) } as const;
  return reportMaintenance({ environment, emit }, task, () => store(state, now, writesHint));
}

async function store(state: DeltaSnapshot, now: number, writesHint: boolean): Promise<Checkpoint> {
  const { log, version } = state;
  // A catalog-managed table may have a checkpoint only of a published version.
  await publishRatified(log, version);
  const { bytes, ...counts } = await withSegment(log, version, state.segment, (it) => encode(state, it, now));
  await state.assertNotReplaced();
  const location = checkpointLocation(log, version);
  await log.store.put(location, bytes);
  const hint = { version, ...counts, sizeInBytes: bytes.length };
  if (writesHint) await writeHint(log, hint);
  return { version, parts: [location], addFiles: counts.numOfAddFiles };
}

async function encode(state: DeltaSnapshot, segment: Segment, now: number) {
  const { log, metadata } = state;
  const columns = checkpointColumns(metadata);
  const root = { name: "checkpoint", num_children: columns.length };
  const output = new ByteWriter();
  const writer = new ParquetWriter({ writer: output, schema: [root, ...columns.flatMap(({ elements }) => elements)] });
  let size = 0;
  const write = async (rows: readonly Row[]): Promise<void> => {
    size += rows.length;
    const columnData = columns.map(({ name, encode }) => ({
      name,
      data: rows.map(([kind, record]) => (kind === name ? encode(record) : null)),
    }));
    await writer.write({ columnData, rowGroupSize: GROUP_ROWS });
  };

  // The table-level actions get their own row group, so that a reader can load them without decoding the file actions.
  await write(tableRows(state, now));
  const expiry = now - setting(metadata.configuration.properties, "delta.deletedFileRetentionDuration");
  const select = (action: FileAction): FileAction | undefined =>
    action.kind === "add" || (action.record.deletionTimestamp ?? 0) >= expiry ? action : undefined;
  let [numOfAddFiles, dataBytes] = [0, 0];
  const rows: Row[] = [];
  for await (const actions of replayFiles(log, segment, ["add", "remove"], select)) {
    for (const action of actions) {
      if (action.kind === "add") [numOfAddFiles, dataBytes] = [numOfAddFiles + 1, dataBytes + action.record.size!];
      if (rows.push([action.kind, action]) === GROUP_ROWS) await write(rows.splice(0));
    }
  }
  // A checkpoint of a damaged log would make the damage permanent.
  await state.verifyTotals({ files: numOfAddFiles, bytes: dataBytes });
  if (rows.length > 0) await write(rows);
  await writer.finish();
  return { bytes: output.getBytes(), size, numOfAddFiles };
}

function tableRows({ version, metadata, header }: DeltaSnapshot, now: number): Row[] {
  const expiry = now - setting(metadata.configuration.properties, "delta.setTransactionRetentionDuration");
  const { protocol, metaData } = metadata;
  const rows: Row[] = [
    ["protocol", protocol],
    ["metaData", metaData],
  ];
  if (metadata.writesV2Checkpoints) rows.push(["checkpointMetadata", { version }]);
  for (const txn of header.txns.values()) if ((txn.lastUpdated ?? now) >= expiry) rows.push(["txn", txn]);
  for (const domain of header.domains.values()) if (!domain.removed) rows.push(["domainMetadata", domain]);
  return rows;
}
