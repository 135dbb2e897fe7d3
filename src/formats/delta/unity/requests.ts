// The bodies that create a table and commit to it.
//
// Invariant: the catalog does not read commit files, so each change of definition in a commit is stated again in the
// request that ratifies it. The catalog's copy and the log then move together.
//
// Specification: "Catalog and log consistency", in Unity Catalog's Managed Tables Specification.

import { parseJson } from "../../codecs/json.js";
import { isObject, type RecordOf, type TableAction } from "../log/actions.js";
import type { Proposal } from "../log/catalog-commits.js";
import { CLUSTERING_DOMAIN } from "../metadata/clustering.js";
import { propertiesOf } from "../metadata/metadata.js";
import { ROW_ID_DOMAIN } from "../metadata/row-id-columns.js";

type MetaData = RecordOf<"metaData">;

/** The domains of which the catalog keeps a copy. */
const DOMAINS = [CLUSTERING_DOMAIN, ROW_ID_DOMAIN];

/** Unity's names for the members of a type that the log spells in camel case. */
const TYPE_MEMBERS = new Map([
  ["elementType", "element-type"],
  ["containsNull", "contains-null"],
  ["keyType", "key-type"],
  ["valueType", "value-type"],
  ["valueContainsNull", "value-contains-null"],
]);

/** The request that makes a staging table a table, once its version 0 is written. */
export function createRequest(name: string, location: string, { actions, timestamp }: Proposal) {
  const metaData = actions.find((action) => action.kind === "metaData")!.record;
  return {
    name,
    location,
    "table-type": "MANAGED",
    comment: metaData.description || undefined,
    columns: columnsOf(metaData),
    "partition-columns": metaData.partitionColumns ?? [],
    protocol: protocolIn(actions),
    properties: propertiesOf(metaData),
    "domain-metadata": domainsIn(actions),
    "last-commit-timestamp-ms": timestamp,
  };
}

/** The updates that ratify a commit after version 0. */
export function commitUpdates({ version, timestamp, file, actions, previous }: Proposal): object[] {
  const commit = {
    version,
    timestamp,
    "file-name": file.name,
    "file-size": file.size,
    "file-modification-timestamp": file.modifiedAt,
  };
  const metaData = actions.find((action) => action.kind === "metaData")?.record;
  const [protocol, domains] = [protocolIn(actions), domainsIn(actions)];
  return [
    { action: "add-commit", commit },
    protocol && { action: "set-protocol", protocol },
    domains && { action: "set-domain-metadata", updates: domains },
    ...(metaData ? definitionUpdates(previous!, metaData) : []),
  ].filter((update) => typeof update === "object");
}

function definitionUpdates(before: MetaData, after: MetaData): (object | false)[] {
  const [old, now] = [propertiesOf(before), propertiesOf(after)];
  const set = Object.entries(now).filter(([key, value]) => old[key] !== value);
  const removals = Object.keys(old).filter((key) => !Object.hasOwn(now, key));
  const partitions = after.partitionColumns ?? [];
  const comment = after.description ?? "";
  return [
    before.schemaString !== after.schemaString && { action: "set-columns", columns: columnsOf(after) },
    JSON.stringify(before.partitionColumns ?? []) !== JSON.stringify(partitions) && {
      action: "set-partition-columns",
      "partition-columns": partitions,
    },
    set.length > 0 && { action: "set-properties", updates: Object.fromEntries(set) },
    removals.length > 0 && { action: "remove-properties", removals },
    (before.description ?? "") !== comment && { action: "set-table-comment", comment },
  ];
}

function protocolIn(actions: readonly TableAction[]) {
  const protocol = actions.find((action) => action.kind === "protocol")?.record;
  return (
    protocol && {
      "min-reader-version": protocol.minReaderVersion,
      "min-writer-version": protocol.minWriterVersion,
      "reader-features": protocol.readerFeatures ?? [],
      "writer-features": protocol.writerFeatures ?? [],
    }
  );
}

/** Varve sets domains, and never removes one. */
function domainsIn(actions: readonly TableAction[]): object | undefined {
  const entries = actions.flatMap(({ kind, record, origin }) =>
    kind === "domainMetadata" && DOMAINS.includes(record.domain)
      ? [[record.domain, parseJson(record.configuration!, origin)] as const]
      : [],
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function columnsOf({ schemaString }: MetaData): unknown {
  return respelled(parseJson(schemaString!, "The schema"));
}

/** A field's `metadata` is the user's, and keeps its keys. */
function respelled(type: unknown): unknown {
  if (Array.isArray(type)) return type.map(respelled);
  if (!isObject(type)) return type;
  return Object.fromEntries(
    Object.entries(type).map(([key, value]) => [
      TYPE_MEMBERS.get(key) ?? key,
      key === "metadata" ? value : respelled(value),
    ]),
  );
}
