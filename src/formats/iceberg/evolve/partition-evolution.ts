import type { PartitionField } from "../../../model/table/partitioning.js";
import type { Schema } from "../../../model/types/types.js";
import type { SpecJson, TableMetadata } from "../metadata/metadata.js";
import { checkPartitioning, formatTransform, lastPartitionId, parseTransform } from "../metadata/partition-spec.js";
import type { Update } from "../metadata/updates.js";

type FieldJson = SpecJson["fields"][number];

/** Makes this the partitioning of new files. A field or a spec that the table has had before is used again. */
export function specUpdates(metadata: TableMetadata, schema: Schema, wanted: readonly PartitionField[]): Update[] {
  const specs = metadata["partition-specs"];
  const current = specs.find((spec) => spec["spec-id"] === metadata["default-spec-id"])!;
  const newestFirst = [current, ...specs.toReversed()];
  const known = newestFirst.flatMap((spec) => spec.fields);
  const names = new Set(known.map(({ name }) => name));
  const reused = new Map<number | undefined, FieldJson>();
  let lastId = lastPartitionId(metadata);

  const fields = wanted.map(({ name, sourceId, transform }): FieldJson => {
    const field = { name, transform: formatTransform(transform), "source-id": sourceId };
    const earlier = known.find((other) => meaningOf(other) === meaningOf(field));
    // Version 1 restarted the field ids in each spec, so two earlier partition fields can have the same id.
    const rival = reused.get(earlier?.["field-id"]);
    if (earlier && (rival ?? earlier) === earlier) {
      reused.set(earlier["field-id"], earlier);
      return earlier;
    }
    // Engines join the fields of all specs into one struct, where no name may come twice.
    const suffix = /\d+/.exec(field.transform)?.[0] ?? lastId + 1;
    while (names.has(field.name)) field.name += `_${suffix}`;
    names.add(field.name);
    return { ...field, "field-id": ++lastId };
  });
  checkPartitioning(
    wanted.map((field, index) => ({ ...field, name: fields[index]!.name })),
    schema,
  );

  const meaning = fields.map(meaningOf).join();
  const same = newestFirst.find((spec) => spec.fields.map(meaningOf).join() === meaning);
  if (same === current) return [];
  const id = same?.["spec-id"] ?? Math.max(...specs.map((spec) => spec["spec-id"])) + 1;
  const choose: Update = { action: "set-default-spec", "spec-id": id };
  return same ? [choose] : [{ action: "add-spec", spec: { "spec-id": id, fields } }, choose];
}

function meaningOf(field: FieldJson): string {
  return `${formatTransform(parseTransform(field.transform))} ${field["source-id"]}`;
}
