import { quoted } from "../../../util/errors.js";
import { ALL_ROWS } from "../../../model/table/predicate.js";
import type { DataFile } from "../../../model/table/data-file.js";
import { requireListing } from "../log/log-segment.js";
import { PROTECTED_BEFORE, protectedBefore } from "../metadata/checkpoint-protection.js";
import { CONSTRAINT } from "../metadata/constraints.js";
import { ROW_ID_DOMAIN, ROW_ID_PROPERTIES } from "../metadata/row-id-columns.js";
import { formatSchema, TYPE_CHANGES } from "../metadata/schema.js";
import type { Metadata } from "../metadata/table-configuration.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";

export interface DroppableFeature {
  /** The property that is unset first, in a commit of its own, so that writers stop using the feature. */
  readonly switchedBy?: string;
  /** The properties that are removed by the commit that drops the feature. */
  readonly properties?: readonly string[];
  /** Why the feature cannot be dropped from this table. */
  readonly obstacle?: (state: DeltaSnapshot) => string | undefined | Promise<string | undefined>;
  readonly filesToRewrite?: (state: DeltaSnapshot) => Promise<readonly DataFile[]>;
  /** The schema without the feature's metadata. */
  readonly schemaString?: (metadata: Metadata) => string;
}

const typeWidening: DroppableFeature = {
  switchedBy: "delta.enableTypeWidening",
  // The log does not say which types a file has, so any may have the narrower ones.
  filesToRewrite: async (state) => (hasTypeChanges(state.metadata) ? (await state.files(ALL_ROWS)).files : []),
  schemaString({ configuration, mapping, columnMetadata }) {
    const kept = Array.from(columnMetadata, ([id, note]) => {
      const entries = Object.entries(note).filter(([key]) => key !== TYPE_CHANGES);
      return [id, Object.fromEntries(entries)] as const;
    });
    return formatSchema(configuration.schema, mapping !== "none", new Map(kept));
  },
};

/** Other engines know how to treat a table that has lost one of these, because Spark drops them too. */
export const DROPPABLE_FEATURES: ReadonlyMap<string, DroppableFeature> = new Map(
  Object.entries<DroppableFeature>({
    deletionVectors: {
      switchedBy: "delta.enableDeletionVectors",
      filesToRewrite: async (state) => (await state.files(ALL_ROWS)).files.filter(({ deletes }) => deletes.length > 0),
    },
    typeWidening,
    "typeWidening-preview": typeWidening,
    v2Checkpoint: { switchedBy: "delta.checkpointPolicy" },
    vacuumProtocolCheck: {},
    columnMapping: {
      properties: ["delta.columnMapping.mode"],
      obstacle: ({ metadata }) =>
        metadata.mapping !== "none" || metadata.metaData.schemaString?.includes('"delta.columnMapping.')
          ? "its columns are mapped, so every data file would have to be rewritten in one commit. Copy the rows to a new table"
          : undefined,
    },
    inCommitTimestamp: { switchedBy: "delta.enableInCommitTimestamps" },
    // The commit that drops it also takes the row ids from the live files: see commit/row-tracking.ts.
    rowTracking: { properties: ROW_ID_PROPERTIES },
    domainMetadata: {
      obstacle({ header }) {
        const used = [...header.domains.values()].find(({ domain, removed }) => !removed && domain !== ROW_ID_DOMAIN);
        return used && `the table has metadata in the domain ${quoted(used.domain)}`;
      },
    },
    checkConstraints: {
      obstacle({ configuration }) {
        const key = Object.keys(configuration.properties).find((it) => CONSTRAINT.test(it));
        return key && `the table has the constraint ${quoted(key.replace(CONSTRAINT, ""))}. Drop that first`;
      },
    },
    materializePartitionColumns: { properties: ["delta.enableMaterializePartitionColumnsFeature"] },
    checkpointProtection: {
      properties: [PROTECTED_BEFORE],
      async obstacle({ log, metadata }) {
        const boundary = protectedBefore(metadata);
        const { commits, checkpoints } = await requireListing(log);
        return [...commits, ...checkpoints.map(({ version }) => version)].some((version) => version < boundary)
          ? `the log still has versions before ${boundary}, which it protects. Expire those first`
          : undefined;
      },
    },
  }),
);

function hasTypeChanges({ columnMetadata }: Metadata): boolean {
  return [...columnMetadata.values()].some((note) => TYPE_CHANGES in note);
}
