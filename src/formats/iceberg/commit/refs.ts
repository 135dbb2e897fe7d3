import { InputError, quoted } from "../../../util/errors.js";
import type { PreparedCommit } from "../../format.js";
import type { RefEdit, RefInfo, RefType, RetentionChanges } from "../../refs.js";
import { withAlteration } from "../metadata/metadata-commit-ids.js";
import { ancestorIds, incompatibleColumn, refsOf, requireRef, type RefJson } from "../metadata/snapshot-refs.js";
import type { MetadataVersion } from "../operations/table-operations.js";
import { nextTimestamp, type CommitContext } from "./commit.js";
import { corrupt } from "../util/errors.js";
import { findSnapshot, select, timestampOf, versionOf } from "../metadata/snapshots.js";
import { MAIN, type TableMetadata } from "../metadata/metadata.js";
import { ALTERATIONS } from "../metadata/properties.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";
import { refsUnchanged, type Update } from "../metadata/updates.js";

const LIMITS = [
  ["maxRefAgeMs", "max-ref-age-ms"],
  ["maxSnapshotAgeMs", "max-snapshot-age-ms"],
  ["minSnapshotsToKeep", "min-snapshots-to-keep"],
] as const;

export function listRefs({ metadata, location }: MetadataVersion): RefInfo[] {
  return Array.from(refsOf(metadata), ([name, ref]) => {
    const snapshotId = ref["snapshot-id"];
    const snapshot = findSnapshot(metadata, snapshotId);
    if (!snapshot) throw corrupt(location, `the ${ref.type} ${quoted(name)} names no snapshot`);
    const limits = LIMITS.flatMap(([key, stored]) => (ref[stored] ? [[key, Number(ref[stored])] as const] : []));
    const [version, timestamp] = [versionOf(snapshot), timestampOf(metadata, snapshot)];
    return { name, type: ref.type, version, snapshotId, timestamp, ...Object.fromEntries(limits) };
  });
}

/** A ref edit writes no files before it commits, so there is nothing to abandon. */
export function prepareRefEdit(
  edit: RefEdit,
  commitId: string,
  context: CommitContext,
): PreparedCommit<IcebergSnapshot> {
  return {
    abandon: () => Promise.resolve(),
    async attempt(head) {
      const { source } = head.parts;
      const { metadata } = source;
      head.writeSettings("alter");
      const update = updateFor(edit, metadata);
      if (!update) return { outcome: "committed", state: head };

      const timestamp = nextTimestamp(metadata, context.environment.now(), true);
      const { version, snapshotId } = head;
      const record = withAlteration(metadata, { id: commitId, version, snapshotId, timestamp, operation: "refs" });
      const updates: Update[] = [update, { action: "set-properties", updates: { [ALTERATIONS]: record } }];
      const requirements = refsUnchanged(
        metadata,
        "to" in edit && typeof edit.to === "string" ? [edit.name, edit.to] : [edit.name],
      );
      const result = await context.operations.commit(source, { commitId, timestamp, updates, requirements });
      return result.outcome === "committed" ? { ...result, state: context.stateOf(result.version) } : result;
    },
  };
}

/** Undefined if the ref is already as asked. */
function updateFor(edit: RefEdit, metadata: TableMetadata): Update | undefined {
  const { name } = edit;
  switch (edit.kind) {
    case "create":
    case "replace": {
      const taken = name === MAIN ? "branch" : refsOf(metadata).get(name)?.type;
      if (taken && (edit.kind === "create" || taken !== edit.type))
        throw new InputError(`There is already a ${taken} ${quoted(name)}.`);
      const { snapshot } = select(metadata, edit.at ?? { ref: MAIN });
      if (!snapshot) throw new InputError(`A ${edit.type} needs a snapshot, and version 0 has none. Write rows first.`);
      if (edit.type === "branch") checkFits(metadata, snapshot["snapshot-id"]);
      const [old, id] = [refsOf(metadata).get(name), snapshot["snapshot-id"]];
      if (old?.["snapshot-id"] === id && Object.keys(edit.retention).length === 0) return undefined;
      return setRef(name, { ...old, type: edit.type, "snapshot-id": id }, edit.retention);
    }
    case "retain":
      return setRef(name, requireRef(metadata, name), edit.retention);
    case "drop":
      if (name === MAIN) throw new InputError("The main branch cannot be dropped.");
      requireRef(metadata, name);
      return { action: "remove-snapshot-ref", "ref-name": name };
    case "fast-forward": {
      const ref = requireRef(metadata, name, "branch");
      const to = typeof edit.to === "string" ? requireRef(metadata, edit.to)["snapshot-id"] : edit.to;
      const target = quoted(String(edit.to));
      if (to === ref["snapshot-id"]) return undefined;
      if (!ancestorIds(metadata, to).has(ref["snapshot-id"])) {
        throw new InputError(
          `Cannot fast-forward ${quoted(name)} to ${target}: its version ` +
            `${versionOf(findSnapshot(metadata, ref["snapshot-id"]))} is not among the ancestors of ${target}. ` +
            "Make a new branch from it, and write there again.",
        );
      }
      checkFits(metadata, to);
      return setRef(name, { ...ref, "snapshot-id": to }, {});
    }
  }
}

function setRef(name: string, ref: RefJson, retention: RetentionChanges): Update {
  checkRetention(name, ref.type, retention);
  const limits = LIMITS.map(([key, stored]) => {
    const value = retention[key] === undefined ? ref[stored] : retention[key];
    return [stored, value ?? undefined] as const;
  });
  const { type, "snapshot-id": id } = ref;
  return { action: "set-snapshot-ref", "ref-name": name, type, "snapshot-id": id, ...Object.fromEntries(limits) };
}

function checkRetention(name: string, type: RefType, retention: RetentionChanges): void {
  if (type === "tag" && (retention.maxSnapshotAgeMs ?? retention.minSnapshotsToKeep)) {
    throw new InputError("A tag keeps one snapshot, so only its own age can be limited.");
  }
  if (name === MAIN && retention.maxRefAgeMs) throw new InputError("The main branch never expires.");
}

/**
 * Refuses a snapshot that the current schema cannot read. After a restore, that schema can be older than the
 * snapshot's.
 */
function checkFits(metadata: TableMetadata, snapshotId: bigint): void {
  const column = incompatibleColumn(metadata, findSnapshot(metadata, snapshotId), metadata["current-schema-id"]);
  if (column === undefined) return;
  throw new InputError(
    `A branch is read with the table's present schema, which column ${quoted(column)} of snapshot ${snapshotId} ` +
      "may not fit. Tag that snapshot, or restore it.",
    { column },
  );
}
