import { FEATURES } from "./features.js";
import { setting } from "./properties.js";
import type { Metadata } from "./table-configuration.js";

export const PROTECTED_BEFORE = "delta.requireCheckpointProtectionBeforeVersion";

/** The versions before this one must be cleaned up all together, or not at all. */
export function protectedBefore({ features, configuration }: Metadata): number {
  return features.has("checkpointProtection") ? setting(configuration.properties, PROTECTED_BEFORE) : 0;
}

export function droppedFeature(before: Metadata, after: Metadata): string | undefined {
  return [...before.features].find((name) => !after.features.has(name));
}

/** Whether a commit drops a reader feature. Checkpoint protection must then begin at that commit. */
export function dropsReaderFeature(before: Metadata, after: Metadata): boolean {
  return FEATURES.get(droppedFeature(before, after) ?? "")?.reader === true;
}
