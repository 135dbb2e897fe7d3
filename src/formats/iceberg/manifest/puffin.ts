// Writes a Puffin file of deletion vectors.
//
// Invariant: the offset and length of each blob in the footer are also those in its manifest entry. Varve reads a
// vector by the manifest entry alone, so nothing here parses a footer.
//
// Specification: Puffin, "File structure" and "`deletion-vector-v1` blob type".

import { toUtf8, viewOf } from "../../../util/bytes.js";
import { VARVE_VERSION } from "../../../util/version.js";
import { joinBytes } from "../avro/binary.js";
import { ROW_POSITION_ID } from "../metadata/reserved-fields.js";

const MAGIC = toUtf8("PFA1");

interface VectorBlob {
  /** The data file's path, exactly as its manifest records it. */
  readonly target: string;
  readonly count: number;
  readonly framed: Uint8Array;
}

/** A Puffin file of deletion vectors, and where each of them starts. */
export function encodePuffin(vectors: readonly VectorBlob[]): { bytes: Uint8Array; offsets: number[] } {
  let end = MAGIC.length;
  const blobs = vectors.map(({ target, count, framed: { length } }) => ({
    type: "deletion-vector-v1",
    fields: [ROW_POSITION_ID],
    "snapshot-id": -1,
    "sequence-number": -1,
    offset: (end += length) - length,
    length,
    properties: { "referenced-data-file": target, cardinality: String(count) },
  }));
  const footer = toUtf8(JSON.stringify({ blobs, properties: { "created-by": `Varve ${VARVE_VERSION}` } }));
  const sizeAndFlags = new Uint8Array(8);
  viewOf(sizeAndFlags).setInt32(0, footer.length, true);

  const bytes = joinBytes([MAGIC, ...vectors.map(({ framed }) => framed), MAGIC, footer, sizeAndFlags, MAGIC]);
  return { bytes, offsets: blobs.map((blob) => blob.offset) };
}
