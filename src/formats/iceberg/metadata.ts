import { z } from "zod";
import { fromUtf8 } from "../../model/bytes.js";
import { parseJson } from "../json.js";
import { dictionary, FIRST_ISSUE } from "../validation.js";
import { gunzip } from "../../storage/compression.js";
import { damaged } from "./damage.js";
import { checkFormatVersion } from "./features.js";
import { HISTORY, withoutKnown } from "./metadata-text.js";

/** A metadata file, decompressed. A snapshot takes about 1 KB. */
export const MAX_METADATA_BYTES = 256 * 2 ** 20;
/** Real metadata shrinks to about a tenth, and the objects that are parsed from it take many times its size. */
const maxUnzippedBytes = (fileBytes: number): number =>
  Math.min((8 + Math.ceil(fileBytes / 4096)) * 2 ** 20, MAX_METADATA_BYTES);

export const MAIN = "main";
export const UNSORTED: SortOrderJson = { "order-id": 0, fields: [] };

export const id = z.union([z.bigint(), z.int().transform(BigInt)]);
const scalarText = z.union([z.string(), z.number(), z.bigint(), z.boolean()]).transform(String);

// Objects are loose, so that fields which Varve does not know survive its commits.
const schema = z.looseObject({
  "schema-id": z.int().default(0),
  fields: z.array(z.unknown()),
  "identifier-field-ids": z.array(z.int()).nullish(),
});

const transformed = z.looseObject({
  transform: z.string(),
  "source-id": z.int().optional(),
  "source-ids": z.array(z.int()).optional(),
});
const spec = z.looseObject({
  "spec-id": z.int(),
  fields: z.array(transformed.extend({ name: z.string(), "field-id": z.int().optional() })),
});
const sortOrder = z.looseObject({
  "order-id": z.int(),
  fields: z.array(transformed.extend({ direction: z.string(), "null-order": z.string() })),
});

const snapshot = z.looseObject({
  "snapshot-id": id,
  "parent-snapshot-id": id.nullish(),
  "sequence-number": z.int().nullish(),
  "timestamp-ms": z.int(),
  "manifest-list": z.string().nullish(),
  manifests: z.array(z.string()).nullish(),
  summary: z.record(z.string(), scalarText).nullish(),
  "schema-id": z.int().nullish(),
  "first-row-id": id.nullish(),
  "added-rows": id.nullish(),
});

const ref = z.looseObject({ "snapshot-id": id, type: z.string() });

const orEmpty = <T>(items: T[] | null | undefined): T[] => items ?? [];
const list = <T extends z.ZodType>(item: T) => z.array(item).nullish().transform(orEmpty);

const document = z.looseObject({
  "format-version": z.int(),
  "table-uuid": z.string().nullish(),
  location: z.string(),
  "last-sequence-number": z.int().default(0),
  "last-updated-ms": z.int(),
  "last-column-id": z.int().nullish(),
  schemas: z.array(schema),
  "current-schema-id": z.int(),
  "partition-specs": z.array(spec),
  "default-spec-id": z.int(),
  "last-partition-id": z.int().nullish(),
  "sort-orders": list(sortOrder),
  "default-sort-order-id": z.int().nullish(),
  "next-row-id": id.nullish(),
  properties: dictionary(scalarText)
    .nullish()
    .transform((properties) => properties ?? {}),
  // Java writes -1 for none.
  "current-snapshot-id": id.nullish().transform((current) => (current === -1n ? undefined : (current ?? undefined))),
  refs: dictionary(ref).nullish(),
  snapshots: list(snapshot),
  "snapshot-log": list(z.looseObject({ "snapshot-id": id, "timestamp-ms": z.int() })),
  "metadata-log": list(z.looseObject({ "metadata-file": z.string(), "timestamp-ms": z.int() })),
});

/** A metadata file, under the specification's own names. Neither it nor any part of it is ever changed in place. */
export type TableMetadata = z.infer<typeof document>;
export type Snapshot = z.infer<typeof snapshot>;
export type SchemaJson = z.infer<typeof schema>;
export type SortOrderJson = z.infer<typeof sortOrder>;
export type SpecJson = z.infer<typeof spec>;

/** What the file repeats of the history of an `earlier` version is taken from that. */
export function parseMetadata(bytes: Uint8Array, location: string, earlier?: TableMetadata): TableMetadata {
  try {
    const plain = bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzip(bytes, maxUnzippedBytes(bytes.length)) : bytes;
    if (plain.length > MAX_METADATA_BYTES) throw new RangeError(`it is over ${MAX_METADATA_BYTES / 2 ** 20} MiB`);
    const text = fromUtf8(plain).replace(/^\uFEFF/, "");
    return (earlier && parseSuccessor(text, location, earlier)) ?? toMetadata(parseJson(text, location), location);
  } catch (error) {
    throw damaged(location, error);
  }
}

/** As `parseMetadata`, for JSON that is already parsed. */
export function toMetadata(parsed: unknown, location: string): TableMetadata {
  try {
    return checkReferences(toDocument(parsed));
  } catch (error) {
    throw damaged(location, error);
  }
}

const versioned = z.looseObject({ "format-version": z.int().positive() });

function toDocument(parsed: unknown): TableMetadata {
  const json = versioned.parse(parsed);
  checkFormatVersion(json["format-version"]);
  return withImplied(document.parse(json["format-version"] === 1 ? withLists(json) : json, FIRST_ISSUE));
}

/** Undefined unless the text goes on from the earlier history. */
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
 * Spells out the main branch and the unsorted order, which old writers leave out. Java implies them only while `refs` and
 * `sort-orders` are absent: beside a tag it would expire the current snapshot, and it cannot load an empty list of orders.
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
  if (!metadata["partition-specs"].some((candidate) => candidate["spec-id"] === specId)) {
    throw new Error(`default-spec-id ${specId} names no partition spec`);
  }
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

export function findSchema(metadata: TableMetadata, schemaId: number): SchemaJson | undefined {
  return metadata.schemas.find((candidate) => candidate["schema-id"] === schemaId);
}
