import { z } from "zod";
import { joinLocation } from "../../../storage/location.js";
import type { Store } from "../../../storage/store.js";
import type { Emit } from "../../../util/events/events.js";
import { warnOf } from "../../../util/events/warnings.js";
import { HINT_NAME } from "./names.js";

const count = z.int().nonnegative();
const optionalCount = count.optional().catch(undefined);
/** `size` is left out, because writers disagree on what it counts. */
const HINT = z.object({
  version: count,
  sizeInBytes: optionalCount,
  numOfAddFiles: optionalCount,
  parts: optionalCount,
  v2Checkpoint: z.object({ path: z.string() }).optional().catch(undefined),
});

/** What `_last_checkpoint` says. */
export type Hint = z.infer<typeof HINT>;

/** A hint can hold the checkpoint's schema, which grows with the table's. */
const MAX_HINT_BYTES = 2 ** 24;

interface LogFolder {
  readonly store: Store;
  readonly root: string;
  readonly folder: string;
  readonly emit?: Emit;
}

/** The answer to a request for the hint. It has no bytes if there is no such file. */
export interface HintFile {
  readonly bytes: Uint8Array | undefined;
}

export async function readHintFile({ store, folder }: LogFolder): Promise<HintFile> {
  return { bytes: await store.read(joinLocation(folder, HINT_NAME), { offset: 0, length: MAX_HINT_BYTES }) };
}

/** A hint that cannot be parsed counts as none, since no reader needs one. `file` saves the request. */
export async function readHint(log: LogFolder, file?: HintFile): Promise<Hint | undefined> {
  const { bytes } = file ?? (await readHintFile(log));
  try {
    return bytes && HINT.parse(JSON.parse(new TextDecoder().decode(bytes)));
  } catch (error) {
    return warnOf(log.emit, "METADATA_IGNORED", log.root)(error);
  }
}
