import { addFilesCommand } from "./commands/rows/add-files.js";
import { adoptCommand } from "./commands/tables/adopt.js";
import { alterCommand } from "./commands/tables/alter.js";
import { checkCommand } from "./commands/maintenance/check.js";
import { cloneCommand } from "./commands/tables/clone.js";
import { convertCommand } from "./commands/tables/convert.js";
import { createCommand } from "./commands/tables/create.js";
import { expireCommand, vacuumCommand } from "./commands/maintenance/cleanup.js";
import { deleteCommand } from "./commands/rows/delete.js";
import { describeCommand } from "./commands/tables/describe.js";
import { historyCommand } from "./commands/versions/history.js";
import { branchCommand, fastForwardCommand, refsCommand, tagCommand } from "./commands/versions/refs.js";
import { registerCommand } from "./commands/tables/register.js";
import { replicateCommand } from "./commands/rows/replicate.js";
import { restoreCommand } from "./commands/versions/restore.js";
import { scanCommand } from "./commands/rows/scan.js";
import { updateCommand } from "./commands/rows/update.js";
import { writeCommand } from "./commands/rows/write.js";
import { mergeCommand } from "./commands/rows/merge.js";
import { changesCommand } from "./commands/rows/changes.js";
import { optimizeCommand } from "./commands/maintenance/optimize.js";
import { maintainCommand } from "./commands/maintenance/maintain.js";
import { sqlCommand } from "./commands/rows/sql.js";
import { uiCommand } from "./commands/tables/ui.js";
import { withRetry } from "./flags/retry-flags.js";

/** In the order of the help. Those that commit take the retry flags. */
export const COMMANDS = [
  withRetry(createCommand),
  withRetry(writeCommand),
  withRetry(adoptCommand),
  withRetry(addFilesCommand),
  scanCommand,
  withRetry(updateCommand),
  withRetry(deleteCommand),
  withRetry(mergeCommand),
  withRetry(alterCommand),
  historyCommand,
  withRetry(restoreCommand),
  refsCommand,
  withRetry(branchCommand),
  withRetry(tagCommand),
  withRetry(fastForwardCommand),
  describeCommand,
  changesCommand,
  withRetry(replicateCommand),
  withRetry(maintainCommand),
  withRetry(optimizeCommand),
  withRetry(expireCommand),
  vacuumCommand,
  checkCommand,
  uiCommand,
  withRetry(cloneCommand),
  withRetry(convertCommand),
  registerCommand,
  withRetry(sqlCommand),
];
