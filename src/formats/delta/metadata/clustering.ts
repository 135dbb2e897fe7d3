// Liquid clustering: the domain that names the columns, and the marks on the files that are clustered by them.
//
// Specification: "Clustered Table". The tags are not in it. They are Spark's, which calls the files that it has
// clustered together a Z-cube, and clusters a table again if it has a file outside any cube, or several small cubes.

import type { Cube, NewFile } from "../../../model/table/data-file.js";
import { fieldsById, walkFields } from "../../../model/types/schema.js";
import type { Schema } from "../../../model/types/types.js";
import { parseJson } from "../../codecs/json.js";
import { member, type FileActionRecord } from "../log/actions.js";
import { sparkName } from "./constraints.js";
import type { Metadata } from "./table-configuration.js";

export const CLUSTERING_DOMAIN = "delta.clustering";

const PROVIDER = "liquid";
const CUBE_ID = "ZCUBE_ID";
const CUBE_COLUMNS = "ZCUBE_ZORDER_BY";

const parsed = new WeakMap<Metadata, readonly number[]>();

/**
 * The ids of the clustering columns, in order. Spark lists each as an array of physical names, and the protocol's
 * example as a single name.
 */
export function clusteringColumns(metadata: Metadata): readonly number[] {
  if (metadata.clustering === undefined) return [];
  if (parsed.has(metadata)) return parsed.get(metadata)!;
  const listed = member(parseJson(metadata.clustering, `The domain ${CLUSTERING_DOMAIN}`), "clusteringColumns");
  const ids = new Map<string, number>();
  for (const { field, path } of walkFields(metadata.configuration.schema)) {
    const names = path.map(({ physicalName }) => physicalName);
    ids.set(JSON.stringify(names), field.id).set(JSON.stringify(names.join(".")), field.id);
  }
  const columns = Array.isArray(listed) ? listed.flatMap((column) => ids.get(JSON.stringify(column)) ?? []) : [];
  parsed.set(metadata, columns);
  return columns;
}

/** The configuration of the domain for these columns. */
export function formatClustering(columns: readonly number[], schema: Schema): string {
  const namesOf = (id: number): string[] =>
    fieldsById(schema)
      .get(id)!
      .path.map(({ physicalName }) => physicalName);
  return JSON.stringify({ clusteringColumns: columns.map(namesOf) });
}

/** The Z-cube that a file belongs to. Undefined if it is not clustered, so that any writer may cluster or merge it. */
export function cubeOf({ clusteringProvider, tags }: FileActionRecord, metadata: Metadata): Cube | undefined {
  const [id, columns] = [member(tags, CUBE_ID), member(tags, CUBE_COLUMNS)];
  if (clusteringProvider && clusteringProvider !== PROVIDER) return { id: clusteringProvider, isCurrent: false };
  const current = clusteringColumns(metadata);
  if (typeof id !== "string" || !columns || current.length === 0) return undefined;
  return { id, isCurrent: columns === taggedColumns(current, metadata.configuration.schema) };
}

/** The `add` action of a new file, marked as clustered if the file is. */
export function withCube<Add extends FileActionRecord>(
  record: Add,
  { clustered }: NewFile,
  { configuration: { schema } }: Metadata,
): Add {
  if (!clustered?.columns.every((id) => fieldsById(schema).has(id))) return record;
  const tags = {
    ...record.tags,
    [CUBE_ID]: clustered.cubeId,
    [CUBE_COLUMNS]: taggedColumns(clustered.columns, schema),
  };
  return { ...record, clusteringProvider: PROVIDER, tags };
}

/** Spark compares these logical names as text, and quotes only the parts that need it. */
function taggedColumns(columns: readonly number[], schema: Schema): string {
  const nameOf = (id: number): string =>
    fieldsById(schema)
      .get(id)!
      .path.map((field) => (/^[a-z_]\w*$/i.test(field.name) ? field.name : sparkName([field])))
      .join(".");
  return JSON.stringify(columns.map(nameOf));
}
