import { isBeyond, type HighWaterMarks } from "../../../model/table/identity.js";
import type { Field } from "../../../model/types/types.js";
import { canonicalText } from "../../codecs/json.js";
import { HIGH_WATER_MARK, longOf } from "./declarations.js";
import { formatSchema } from "./schema.js";
import type { Metadata } from "./table-configuration.js";

export function highWaterMarkOf({ columnMetadata }: Metadata, { id }: Field): bigint | undefined {
  return longOf(columnMetadata.get(id)?.[HIGH_WATER_MARK]);
}

/** The `metaData` action with these high-water marks. A mark only moves forward, so an earlier one is ignored. */
export function withHighWaterMarks(metadata: Metadata, marks: HighWaterMarks = new Map()): Metadata["metaData"] {
  const { schema } = metadata.configuration;
  const moved = schema.filter(
    (field) =>
      field.fill?.kind === "identity" &&
      marks.has(field.id) &&
      isBeyond(field.fill, marks.get(field.id)!, highWaterMarkOf(metadata, field)),
  );
  if (moved.length === 0) return metadata.metaData;
  const columnMetadata = new Map(metadata.columnMetadata);
  for (const { id } of moved) columnMetadata.set(id, { ...columnMetadata.get(id), [HIGH_WATER_MARK]: marks.get(id) });
  return { ...metadata.metaData, schemaString: formatSchema(schema, metadata.mapping !== "none", columnMetadata) };
}

/** The high-water marks of `present`, keyed by the ids that the same columns have in `target`. */
export function marksFor(target: Metadata, present: Metadata): HighWaterMarks {
  return new Map(
    target.configuration.schema.flatMap(({ id, physicalName }) => {
      const field = present.configuration.schema.find((it) => it.physicalName === physicalName);
      const mark = field && highWaterMarkOf(present, field);
      return mark === undefined ? [] : [[id, mark] as const];
    }),
  );
}

/** Whether some mark has moved between two versions, and nothing else in their `metaData` has changed. */
export function differOnlyInMarks(before: Metadata, after: Metadata): boolean {
  const hasMoved = (field: Field): boolean => highWaterMarkOf(before, field) !== highWaterMarkOf(after, field);
  return after.configuration.schema.some(hasMoved) && withoutMarks(before) === withoutMarks(after);
}

/** Writers differ in the order of keys, and in whether they write a null. */
function withoutMarks({ metaData, configuration, columnMetadata }: Metadata): string {
  return canonicalText({
    action: Object.fromEntries(Object.entries(metaData).filter(([key, it]) => it !== null && key !== "schemaString")),
    schema: formatSchema(configuration.schema, false),
    columnMetadata: Array.from(columnMetadata.values(), (own) => ({ ...own, [HIGH_WATER_MARK]: undefined })),
  });
}
