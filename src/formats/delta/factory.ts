import type { TableFactory } from "../format.js";
import { commitLocation, lastCheckpointLocation, listLog, logOf } from "./log/log.js";
import { DeltaFormat } from "./table-format.js";

export const deltaFactory: TableFactory = {
  async find(location, context) {
    const log = logOf(location, context.store);
    const found =
      (await log.store.stat(commitLocation(log, 0))) ??
      (await log.store.stat(lastCheckpointLocation(log))) ??
      (await listLog(log));
    return found && new DeltaFormat(location, context);
  },
  at: (root, context) => new DeltaFormat(root, context),
};
