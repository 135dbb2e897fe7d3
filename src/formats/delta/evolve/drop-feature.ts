// Drops a feature from a Delta table's protocol.
//
// Invariant: a reader that lacks the feature never replays a commit that used it. It would take a file that was removed
// and added again with a deletion vector, say, for deleted or for whole. So a checkpoint of a version that no longer
// uses the feature is written, and read back, before the commit that drops a reader feature. That commit adds
// `checkpointProtection`, which keeps cleanup from deleting the checkpoint while earlier commits are there.
//
// Race: commits can land between the checkpoint and the drop. To use the feature again they would have to change the
// table's configuration, and the drop then conflicts with them.
//
// Specification: "Checkpoint Protection", among the protocol's RFCs.

import type { Environment } from "../../../util/environment.js";
import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import type { FeatureDrop } from "../../feature-drop.js";
import { verifyCheckpoint } from "../checkpoint/checkpoint-reader.js";
import type { Checkpoint } from "../log/log.js";
import { assertWritable, FEATURES, normalizeFeature } from "../metadata/features.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import { alter } from "./alter.js";
import { DROPPABLE_FEATURES, type DroppableFeature } from "./droppable-features.js";
import { downgradeProtocol } from "./protocol-upgrade.js";

/** Undefined if the table does not have the feature. */
export async function planFeatureDrop(
  head: DeltaSnapshot,
  asked: string,
  environment: Environment,
  writeCheckpoint: (state: DeltaSnapshot, now: number) => Promise<Checkpoint>,
): Promise<FeatureDrop<DeltaSnapshot> | undefined> {
  const name = normalizeFeature(asked);
  const feature = DROPPABLE_FEATURES.get(name);
  if (!feature) {
    const droppable = `These can be: ${[...DROPPABLE_FEATURES.keys()].join(", ")}.`;
    if (FEATURES.has(name) || head.metadata.features.has(name)) {
      throw new UnsupportedError(`The table feature ${quoted(name)} cannot be dropped. ${droppable}`);
    }
    throw new InputError(`There is no table feature ${quoted(name)} to be dropped. ${droppable}`);
  }
  if (!head.metadata.features.has(name)) return undefined;
  await assertDroppable(head, name, feature);

  return {
    disable: (state) =>
      feature.switchedBy ? alter(state, { properties: { [feature.switchedBy]: null } }, environment) : state,
    filesToRewrite: async (state) => (await feature.filesToRewrite?.(state)) ?? [],
    async downgrade(state) {
      const { metadata, configuration } = state;
      if (!metadata.features.has(name)) return state;
      await assertDroppable(state, name, feature);
      const affectsReaders = FEATURES.get(name)!.reader === true;
      if (affectsReaders) {
        await verifyCheckpoint(state.log, await writeCheckpoint(state, Math.floor(environment.now())));
      }
      const properties = Object.entries(configuration.properties).filter(([key]) => !feature.properties?.includes(key));
      return state.altered(downgradeProtocol(metadata.protocol, name, affectsReaders ? ["checkpointProtection"] : []), {
        ...metadata.metaData,
        schemaString: feature.schemaString?.(metadata) ?? metadata.metaData.schemaString,
        configuration: Object.fromEntries(properties),
      });
    },
  };
}

async function assertDroppable(state: DeltaSnapshot, name: string, feature: DroppableFeature): Promise<void> {
  const { metadata, log } = state;
  assertWritable(metadata, false);
  const dependent = [...metadata.features].find((other) => FEATURES.get(other)?.needs === name);
  const reason = log.ratified
    ? "a catalog manages the table"
    : dependent
      ? `the feature ${quoted(dependent)} needs it`
      : await feature.obstacle?.(state);
  if (reason) throw new UnsupportedError(`The table feature ${quoted(name)} cannot be dropped: ${reason}.`);
}
