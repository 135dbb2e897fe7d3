import { z } from "zod";
import { fromUtf8 } from "../../../util/bytes.js";
import { gunzip } from "../../../storage/compression.js";
import { parseJson } from "../../codecs/json.js";
import { FIRST_ISSUE } from "../../codecs/validation.js";
import { corrupt } from "../util/errors.js";
import { checkFormatVersion } from "./features.js";
import { HISTORY, withoutKnown } from "./metadata-text.js";
import { document, findSchema, findSpec, MAIN, schema, UNSORTED, type TableMetadata } from "./metadata.js";

/** The limit on a metadata file, decompressed. A snapshot takes about 1 KB. */
const MAX_METADATA_BYTES = 256 * 2 ** 20;

/** Limits decompression. Real metadata compresses about tenfold, and its parsed objects take many times its size. */
const maxUnzippedBytes = (fileBytes: number): number =>
  Math.min((8 + Math.ceil(fileBytes / 4096)) * 2 ** 20, MAX_METADATA_BYTES);

/** Parses a metadata file. Snapshots that it shares with an `earlier` version are reused instead of parsed again. */
export function parseMetadata(bytes: Uint8Array, location: string, earlier?: TableMetadata): TableMetadata {
  try {
    const plain = bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzip(bytes, maxUnzippedBytes(bytes.length)) : bytes;
    if (plain.length > MAX_METADATA_BYTES) throw new RangeError(`it is over ${MAX_METADATA_BYTES / 2 ** 20} MiB`);
    const text = fromUtf8(plain).replace(/^\uFEFF/, "");
    return (earlier && parseSuccessor(text, location, earlier)) ?? toMetadata(parseJson(text, location), location);
  } catch (error) {
    throw corrupt(location, error);
  }
}

/** As `parseMetadata`, for JSON that is already parsed. */
export function toMetadata(parsed: unknown, location: string): TableMetadata {
  try {
    return checkReferences(toDocument(parsed));
  } catch (error) {
    throw corrupt(location, error);
  }
}

const versioned = z.looseObject({ "format-version": z.int().positive() });

function toDocument(parsed: unknown): TableMetadata {
  const json = versioned.parse(parsed);
  checkFormatVersion(json["format-version"]);
  return withImplied(document.parse(json["format-version"] === 1 ? withLists(json) : json, FIRST_ISSUE));
}

/** Parses only what the text adds to the earlier history. Undefined if the text does not start with that history. */
function parseSuccessor(text: string, location: string, earlier: TableMetadata): TableMetadata | undefined {
  const rest = HISTORY.reduce<string | undefined>((left, key) => left && withoutKnown(left, key, earlier[key]), text);
  if (rest === undefined) return undefined;
  const found = toDocument(parseJson(rest, location));
  if (HISTORY.some((key) => found[key][0]?.["snapshot-id"] !== earlier[key].at(-1)!["snapshot-id"])) return undefined;
  return checkReferences({
    ...found,
    snapshots: earlier.snapshots.concat(found.snapshots.slice(1)),
    "snapshot-log": earlier["snapshot-log"].concat(found["snapshot-log"].slice(1)),
  });
}

/** Version 1 may have a single schema and spec in place of the lists. */
function withLists(json: Record<string, unknown>): Record<string, unknown> {
  const only = json.schemas ? undefined : z.object({ schema }).parse(json, FIRST_ISSUE).schema;
  const specs = [{ "spec-id": 0, fields: json["partition-spec"] }];
  return {
    ...json,
    ...(only && { schemas: [only], "current-schema-id": only["schema-id"] }),
    ...(!json["partition-specs"] && { "partition-specs": specs, "default-spec-id": 0 }),
  };
}

/**
 * Adds the main branch and the unsorted order, which old writers leave out. Java assumes them only if `refs` and
 * `sort-orders` are absent altogether. Otherwise it would expire the current snapshot once a tag exists, and refuse an
 * empty list of orders.
 */
function withImplied(metadata: TableMetadata): TableMetadata {
  const main = metadata.refs?.[MAIN];
  const current = metadata["current-snapshot-id"] ?? main?.["snapshot-id"];
  const refs = { ...metadata.refs };
  if (!main && current !== undefined) refs[MAIN] = { "snapshot-id": current, type: "branch" };
  const unsorted = metadata["sort-orders"].length === 0 && { "sort-orders": [UNSORTED], "default-sort-order-id": 0 };
  return { ...metadata, "current-snapshot-id": current, refs, ...unsorted };
}

function checkReferences(metadata: TableMetadata): TableMetadata {
  const { "current-schema-id": schemaId, "default-spec-id": specId } = metadata;
  if (!findSchema(metadata, schemaId)) throw new Error(`current-schema-id ${schemaId} names no schema`);
  if (!findSpec(metadata, specId)) throw new Error(`default-spec-id ${specId} names no partition spec`);
  const bare = metadata.snapshots.find((candidate) => !candidate["manifest-list"] && !candidate.manifests);
  if (bare) throw new Error(`snapshot ${bare["snapshot-id"]} has no manifest-list`);
  const current = metadata["current-snapshot-id"];
  if (current !== undefined && !metadata.snapshots.findLast((candidate) => candidate["snapshot-id"] === current)) {
    throw new Error(`current-snapshot-id ${current} names no snapshot`);
  }
  if (metadata.refs?.[MAIN]?.["snapshot-id"] !== current)
    throw new Error("current-snapshot-id is not that of the main branch");
  return metadata;
}
