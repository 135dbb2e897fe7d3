import type { SchemaElement } from "hyparquet-writer";
import pLimit from "p-limit";
import { toUtf8 } from "../../../util/bytes.js";
import { nextTurn } from "../../../util/promises.js";
import { VARVE_VERSION } from "../../../util/version.js";
import { packMap } from "../avro/schema.js";
import type { ContentFile } from "./manifest.js";
import { FILE_PATH_ID, POSITION_ID } from "../metadata/reserved-fields.js";
import { encodeValue } from "../util/single-value.js";

const GROUP_ROWS = 100_000;
/** Encoding this many rows blocks the event loop noticeably, so larger files yield to it between row groups. */
const MANY_ROWS = 5000;

/** Large files are encoded one at a time. If several yielded together, they would all resume in the same turn. */
const oneAtATime = pLimit(1);

const SCHEMA: SchemaElement[] = [
  { name: "table", num_children: 2 },
  {
    name: "file_path",
    field_id: FILE_PATH_ID,
    repetition_type: "REQUIRED",
    type: "BYTE_ARRAY",
    converted_type: "UTF8",
  },
  { name: "pos", field_id: POSITION_ID, repetition_type: "REQUIRED", type: "INT64" },
];

/** A Parquet file that deletes these ascending positions of one data file. */
export function encodePositionDeletes(target: string, positions: Uint32Array): Promise<Uint8Array> {
  return positions.length < MANY_ROWS ? encode(target, positions) : oneAtATime(encode, target, positions);
}

async function encode(target: string, positions: Uint32Array): Promise<Uint8Array> {
  const { ByteWriter, ParquetWriter } = await import("hyparquet-writer");
  const output = new ByteWriter();
  const createdBy = `varve version ${VARVE_VERSION} (build hyparquet)`;
  const writer = new ParquetWriter({ writer: output, schema: SCHEMA, statisticsTruncateLength: Infinity, createdBy });
  for (let start = 0; start < positions.length; start += GROUP_ROWS) {
    if (positions.length >= MANY_ROWS) await nextTurn();
    const group = Array.from(positions.subarray(start, start + GROUP_ROWS), BigInt);
    const columnData = [
      { name: "file_path", data: group.map(() => target) },
      { name: "pos", data: group },
    ];
    await writer.write({ columnData, rowGroupSize: GROUP_ROWS });
  }
  await writer.finish();
  return output.getBytes();
}

/**
 * The bounds of a position delete file. Engines that predate `referenced_data_file` find its data file from equal path
 * bounds.
 */
export function positionBounds(target: string, positions: Uint32Array): Partial<ContentFile> {
  const bounds = (position = 0) =>
    packMap([
      [POSITION_ID, encodeValue({ kind: "long" }, BigInt(position))],
      [FILE_PATH_ID, toUtf8(target)],
    ]);
  return { lower_bounds: bounds(positions[0]), upper_bounds: bounds(positions.at(-1)) };
}
