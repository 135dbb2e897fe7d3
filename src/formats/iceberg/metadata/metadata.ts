import { z } from "zod";
import { dictionary } from "../../codecs/validation.js";

export const MAIN = "main";
export const UNSORTED: SortOrderJson = { "order-id": 0, fields: [] };

export const id = z.union([z.bigint(), z.int().transform(BigInt)]);
const scalarText = z.union([z.string(), z.number(), z.bigint(), z.boolean()]).transform(String);

// The object schemas are loose, so that fields which Varve does not know survive its commits.
export const schema = z.looseObject({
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

export const document = z.looseObject({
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
export type SnapshotJson = z.infer<typeof snapshot>;
export type SchemaJson = z.infer<typeof schema>;
export type SortOrderJson = z.infer<typeof sortOrder>;
export type SpecJson = z.infer<typeof spec>;

export function findSchema(metadata: TableMetadata, schemaId: number): SchemaJson | undefined {
  return metadata.schemas.find((candidate) => candidate["schema-id"] === schemaId);
}

export function findSpec(metadata: TableMetadata, specId: number): SpecJson | undefined {
  return metadata["partition-specs"].find((candidate) => candidate["spec-id"] === specId);
}

// The parser refuses metadata that lacks its current schema or its default partition spec.
export const currentSchema = (metadata: TableMetadata): SchemaJson =>
  findSchema(metadata, metadata["current-schema-id"])!;
export const defaultSpec = (metadata: TableMetadata): SpecJson => findSpec(metadata, metadata["default-spec-id"])!;
