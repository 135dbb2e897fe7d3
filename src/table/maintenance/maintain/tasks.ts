import { otherFormat, PROVIDERS } from "../../../formats/providers.js";
import { onNewest } from "../../../transaction/expired-base.js";
import { InputError, UnsupportedError } from "../../../util/errors.js";
import type { TaskName } from "../../due/due-task.js";
import { writeLastVacuum } from "../../due/last-vacuum.js";
import type { TableContext } from "../../shared/context.js";
import type { WorkOptions } from "../../shared/options.js";
import { convert } from "../convert.js";
import { expireUnattended } from "../expire.js";
import { vacuumUnattended } from "../vacuum.js";
import type { Budget } from "./budget.js";
import { compactTiers } from "./compact-tiers.js";
import type { TaskResult } from "./options.js";

interface TaskOptions extends WorkOptions {
  readonly budget: Budget;
  readonly maxVersions: number | undefined;
}

type Task = (context: TableContext, options: TaskOptions) => Promise<TaskResult>;

export function perform(task: TaskName, ...args: Parameters<Task>): ReturnType<Task> {
  return TASKS[task](...args);
}

const expire: Task = async (context, { maxVersions, signal, onProgress }) => {
  const result = await expireUnattended(context, { maxVersions, signal, onProgress }, context.options.retry);
  return { versionsExpired: result.versions.length, filesDeleted: result.files.length, bytesDeleted: result.bytes };
};

const TASKS: Record<TaskName, Task> = {
  optimize: (context, { budget, signal, onProgress }) => compactTiers(context, budget, { signal, onProgress }),

  checkpoint: ({ format, environment }) =>
    onNewest(format, async (newest) => {
      await (await PROVIDERS[format.name].upkeep()).checkpoints?.write(newest, Math.floor(environment.now()));
      return { version: newest.version };
    }),

  async mirror(context, { signal, onProgress }) {
    const to = otherFormat(context.format.name);
    const { version } = await convert(context, { to, signal, onProgress }).catch((error: unknown) => {
      // A mirror that cannot be updated needs a person's attention, so it is reported as skipped. A failure would also
      // slow down the table's own maintenance.
      throw error instanceof InputError ? new UnsupportedError(error.message, { cause: error }) : error;
    });
    return { version };
  },

  expire,
  // An expiry deletes the old metadata files too, even if no version is left to expire.
  metadata: expire,

  async vacuum(context, { signal, onProgress }) {
    const { environment } = context;
    const [startedAt, start] = [environment.now(), environment.elapsed()];
    const { files, bytes } = await vacuumUnattended(context, { signal, onProgress });
    await writeLastVacuum(context, { startedAt, durationMs: Math.ceil(environment.elapsed() - start) });
    return { filesDeleted: files.length, bytesDeleted: bytes };
  },
};
