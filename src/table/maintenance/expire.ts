import { checkCollectable, type Expiry } from "../../formats/cleanup.js";
import type { RetryOptions } from "../../model/table/configuration.js";
import { ConflictError, InputError, UnsupportedError } from "../../util/errors.js";
import { isReallyInside } from "../../storage/containment.js";
import { parentOf } from "../../storage/location.js";
import { Retries } from "../../transaction/retries.js";
import { checkCleanupOptions, cleanupDetails, Deleter } from "./deleter.js";
import type { CleanedFile, CleanupContext, CleanupOptions, CleanupResult } from "./deleter.js";
import { assertOwnsFiles } from "../locate/read-only-mirror.js";
import { assertSound } from "./soundness.js";
import { CommitEvents } from "../../transaction/commit-events.js";
import { reportMaintenance } from "../../util/maintenance-events.js";
import { warnOf } from "../../util/warnings.js";
import { hasSentCommit } from "../../storage/cancellation.js";

/** Which versions to expire. */
export interface ExpireOptions extends CleanupOptions {
  /** How many of the newest versions stay, however old. On Iceberg, of each branch. */
  readonly keepLast?: number;
}

/** What `expire` removed from the history, and the files that it deleted. */
export interface ExpireResult extends CleanupResult {
  /** The expired versions, oldest first. */
  readonly versions: readonly number[];
  /** The branches and tags that aged out. */
  readonly refs: readonly string[];
  /** On Iceberg, the files that only the expired versions needed. They stay until `vacuum` deletes them. */
  readonly released: readonly CleanedFile[];
}

/** Removes old versions from the history. It deletes no data file, so it is safe beside any reader or writer. */
export function expire(context: CleanupContext, options: ExpireOptions, retry?: RetryOptions): Promise<ExpireResult> {
  const detailsOf = (result: ExpireResult) => ({ ...cleanupDetails(result), versionsExpired: result.versions.length });
  const task = { table: context.format.root, task: "expire", signal: options?.signal, detailsOf } as const;
  return reportMaintenance(context, task, () => expireVersions(context, options, retry));
}

async function expireVersions(
  context: CleanupContext,
  options: ExpireOptions,
  retry?: RetryOptions,
): Promise<ExpireResult> {
  const olderThan = checkCleanupOptions(options, "expire", "keepLast");
  assertOwnsFiles(context);
  const { keepLast, dryRun, force = false, signal, onProgress } = options;
  if (keepLast !== undefined && !(Number.isSafeInteger(keepLast) && keepLast >= 1)) {
    throw new InputError("keepLast must be a whole number of at least 1: the newest version always stays.");
  }
  const { format, environment } = context;
  const events = new CommitEvents(context, format.root);
  const retries = new Retries(environment, events);
  retries.configure(retry);
  for (;;) {
    signal?.throwIfAborted();
    onProgress?.({ phase: "scanning" });
    const head = await format.load();
    checkCollectable(head);
    if (retries.attempts === 0) await assertSound(context, signal);
    const plan = await format.cleanup.planExpiry({ olderThan, keepLast, force, signal });
    await checkInside(context, plan.files);
    signal?.throwIfAborted();
    const attempts = ++retries.attempts;
    if (dryRun || (await plan.commit())) {
      if (!dryRun && plan.isCommit) events.committed("expire", { version: head.version, attempts });
      return carryOut(context, options, plan);
    }
    events.lost("expire", { rule: "contention" }, attempts);
    if (!retries.mayRetry()) throw new ConflictError("Other writers kept committing first, so nothing was expired.");
    await retries.pause(signal);
  }
}

async function carryOut(context: CleanupContext, options: ExpireOptions, plan: Expiry): Promise<ExpireResult> {
  const deleter = new Deleter(context, options, plan.files.length);
  // After a commit the versions are expired, whatever the signal says. The files that it leaves are for a later cleanup.
  await deleter.inOrder(plan.files).catch((error: unknown) => {
    if (!(hasSentCommit() && options.signal?.aborted)) throw error;
  });
  // The released files are measured after the commit, because reading manifests first would make the commit lose every
  // race. The commit has succeeded by now, so a failure to measure must not fail the call.
  const released = await measure(context, plan).catch((error: unknown) => {
    if (options.dryRun) throw error;
    warnOf(context.emit, "RESULT_INCOMPLETE", context.format.root)(error);
    return [];
  });
  return { versions: plan.versions, refs: plan.refs, ...deleter.result, released };
}

async function measure(context: CleanupContext, plan: Expiry): Promise<readonly CleanedFile[]> {
  const locations = [...(await plan.released())].sort();
  const counter = new Deleter(context, { dryRun: true }, locations.length);
  await counter.inAnyOrder(locations);
  return counter.result.files;
}

/** Refuses files behind a symbolic link. `Deleter` would skip them, and their versions would be reported as expired. */
async function checkInside({ store, format }: CleanupContext, files: readonly string[]): Promise<void> {
  for (const folder of new Set(files.map(parentOf))) {
    if (await isReallyInside(store, format.root, folder)) continue;
    throw new UnsupportedError(`${folder} is reached by a symbolic link, and nothing is deleted through one.`);
  }
}
