import type { TableFactory } from "../format.js";
import { readHintFile } from "./log/hint.js";
import { commitLocation, listLog, logOf } from "./log/log.js";
import { DeltaFormat } from "./table-format.js";

export const deltaFactory: TableFactory = {
  async find(location, context, onUnlikely) {
    const log = logOf(location, context.store);
    // Read `_last_checkpoint` at the same time, since the first load needs it anyway.
    const [first, hint] = await Promise.all([log.store.stat(commitLocation(log, 0)), readHintFile(log)]);
    if (!first && !hint.bytes) onUnlikely?.();
    const found = first ?? hint.bytes ?? (await listLog(log));
    return found && new DeltaFormat(location, context, hint);
  },
  at: (root, context) => new DeltaFormat(root, context),
};
