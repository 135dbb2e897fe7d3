import { walkFields } from "../../../model/types/schema.js";
import type { Field, Schema } from "../../../model/types/types.js";
import { parseJson } from "../../codecs/json.js";
import { member } from "../log/actions.js";
import { setting, type DeltaProperties } from "./properties.js";
import type { Metadata } from "./table-configuration.js";

/** The leaves that get statistics, by id: the first 32 unless the table says otherwise, and its clustering columns. */
export function indexedColumns(metadata: Metadata): Map<number, Field> {
  const { configuration, partitionColumns } = metadata;
  const { schema, properties } = configuration;
  const stored = schema.filter(({ id }) => !partitionColumns.some((column) => column.id === id));
  const leaves = [...walkFields(stored)].filter(({ field, repeated }) => !repeated && field.type.kind !== "struct");
  const named = statisticsColumns(schema, properties);
  const count = setting(properties, "delta.dataSkippingNumIndexedCols");
  const clustered = clusteringColumns(metadata);
  const chosen = leaves.filter(
    ({ path }, index) =>
      (named ? named.some(({ field }) => field && path.includes(field)) : count < 0 || index < count) ||
      clustered.includes(path.at(-1)!),
  );
  return new Map(chosen.map(({ field }) => [field.id, field]));
}

/** What `delta.dataSkippingStatsColumns` lists, such as "a, b.c, `d e`". */
export function statisticsColumns(
  schema: Schema,
  properties: DeltaProperties,
): { name: string; field?: Field }[] | undefined {
  const list = properties["delta.dataSkippingStatsColumns"];
  if (list === undefined) return undefined;
  const names = (list.match(/(?:`[^`]*`|[^,`])+/g) ?? []).map((name) => name.trim()).filter(Boolean);
  return names.map((name) => {
    let field: Field | undefined;
    let fields = schema;
    for (const part of name.match(/(?:`[^`]*`)+|[^.`]+/g) ?? []) {
      const plain = part.startsWith("`") ? part.slice(1, -1).replaceAll("``", "`") : part;
      field = fields.find((candidate) => candidate.name.toLowerCase() === plain.toLowerCase());
      fields = field?.type.kind === "struct" ? field.type.fields : [];
    }
    return { name, field };
  });
}

/**
 * The clustering columns. Spark lists each as an array of physical names, and the protocol's example as a single name.
 */
export function clusteringColumns({ configuration, clustering }: Metadata): Field[] {
  const columns = member(parseJson(clustering ?? "{}", "The domain delta.clustering"), "clusteringColumns");
  if (!Array.isArray(columns)) return [];
  const listed = new Set(columns.map((column) => JSON.stringify(column)));
  return [...walkFields(configuration.schema)].flatMap(({ field, path }) => {
    const names = path.map(({ physicalName }) => physicalName);
    return listed.has(JSON.stringify(names)) || listed.has(JSON.stringify(names.join("."))) ? field : [];
  });
}
