// The record of when `maintain` last vacuumed a table. Only a listing of the whole folder can find unneeded files, so
// this record spaces the listings out, across processes. It is advisory: if it is lost or wrong, a vacuum runs early.

import { CancelledError } from "../../storage/cancellation.js";
import { joinLocation } from "../../storage/location.js";
import { toUtf8 } from "../../util/bytes.js";
import { warnOf } from "../../util/events/warnings.js";
import type { DueContext } from "./due-task.js";

export interface LastVacuum {
  /** In milliseconds since 1970. */
  readonly startedAt: number;
  readonly durationMs: number;
}

const PATH = "_varve/last-vacuum.json";
const MAX_BYTES = 1024;

export async function readLastVacuum({ store, format, emit }: DueContext): Promise<LastVacuum | undefined> {
  try {
    const bytes = await store.read(joinLocation(format.root, PATH), { offset: 0, length: MAX_BYTES });
    if (!bytes) return undefined;
    const last = JSON.parse(new TextDecoder().decode(bytes)) as LastVacuum;
    return [last.startedAt, last.durationMs].every((time) => Number.isFinite(time) && time >= 0) ? last : undefined;
  } catch (error) {
    if (error instanceof CancelledError) throw error;
    return warnOf(emit, "METADATA_IGNORED", format.root)(error);
  }
}

export async function writeLastVacuum({ store, format, emit }: DueContext, last: LastVacuum): Promise<void> {
  await store
    .put(joinLocation(format.root, PATH), toUtf8(JSON.stringify(last)), { hint: true })
    .catch(warnOf(emit, "VACUUM_NOT_RECORDED", format.root));
}
