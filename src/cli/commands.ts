import { addFilesCommand } from "./commands/add-files.js";
import { adoptCommand } from "./commands/adopt.js";
import { alterCommand } from "./commands/alter.js";
import { checkCommand } from "./commands/check.js";
import { cloneCommand } from "./commands/clone.js";
import { convertCommand } from "./commands/convert.js";
import { createCommand } from "./commands/create.js";
import { expireCommand, vacuumCommand } from "./commands/cleanup.js";
import { deleteCommand } from "./commands/delete.js";
import { describeCommand } from "./commands/describe.js";
import { historyCommand } from "./commands/history.js";
import { branchCommand, fastForwardCommand, refsCommand, tagCommand } from "./commands/refs.js";
import { registerCommand } from "./commands/register.js";
import { replicateCommand } from "./commands/replicate.js";
import { restoreCommand } from "./commands/restore.js";
import { scanCommand } from "./commands/scan.js";
import { updateCommand } from "./commands/update.js";
import { writeCommand } from "./commands/write.js";
import { mergeCommand } from "./commands/merge.js";
import { changesCommand } from "./commands/changes.js";
import { optimizeCommand } from "./commands/optimize.js";
import { maintainCommand } from "./commands/maintain.js";
import { sqlCommand } from "./commands/sql.js";
import { uiCommand } from "./commands/ui.js";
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
