import { checkCollectable, type Expiry, type ExpiryRequest } from "../../formats/cleanup.js";
import type { RetryOptions } from "../../model/table/configuration.js";
import { InputError } from "../../util/errors.js";
import { commitExpiry } from "./commit-expiry.js";
import { checkCleanupOptions, cleanupDetails, Deleter } from "./deleter.js";
import type { CleanedFile, CleanupContext, CleanupOptions, CleanupResult, UnattendedOptions } from "./deleter.js";
import { assertMayChangeFiles } from "../locate/read-only-mirror.js";
import { assertSound } from "./soundness.js";
import { reportMaintenance } from "../../util/events/maintenance-events.js";
import { warnOf } from "../../util/events/warnings.js";
import { hasSentCommit } from "../../storage/cancellation.js";

/**
 * Which versions to expire.
 *
 * On Delta, the log is cut only at a checkpoint that is old enough, so without `force` a call may remove nothing. On
 * Iceberg, the limits that a branch or tag sets for itself come before these options. The application versions of `txn`
 * survive expiry.
 */
export interface ExpireOptions extends CleanupOptions {
  /** How many of the newest versions to keep, however old they are. On Iceberg, this applies to each branch. */
  readonly keepLast?: number;
}

/** What `expire` removed from the history, and the files that it deleted. */
export interface ExpireResult extends CleanupResult {
  /** The expired versions, oldest first. */
  readonly versions: readonly number[];
  /** The branches and tags that were removed because they were past their retention. */
  readonly refs: readonly string[];
  /** On Iceberg, the files that only the expired versions needed. They stay until `vacuum` deletes them. */
  readonly released: readonly CleanedFile[];
}

/** Removes old versions from the history. It deletes no data file, so it is safe beside any reader or writer. */
export function expire(context: CleanupContext, options: ExpireOptions, retry?: RetryOptions): Promise<ExpireResult> {
  return reportExpiry(context, options?.signal, async () => {
    const olderThan = checkCleanupOptions(options, "expire", "keepLast");
    assertMayChangeFiles(context);
    const { keepLast, force = false, signal, onProgress } = options;
    if (keepLast !== undefined && !(Number.isSafeInteger(keepLast) && keepLast >= 1)) {
      throw new InputError("keepLast must be a whole number of at least 1: the newest version always stays.");
    }
    onProgress?.({ phase: "scanning" });
    checkCollectable(await context.format.load());
    await assertSound(context, signal);
    const plan = await commitExpiry(context, { olderThan, keepLast, force, signal }, options, retry);
    const deleter = await deleteHistory(context, options, plan);
    // The released files are measured after the commit, because reading manifests first would make the commit lose
    // every race. The commit has succeeded by now, so a failure to measure must not fail the call.
    const released = await measure(context, plan).catch((error: unknown) => {
      if (options.dryRun) throw error;
      warnOf(context.emit, "RESULT_INCOMPLETE", context.format.root)(error);
      return [];
    });
    return { versions: plan.versions, refs: plan.refs, ...deleter.result, released };
  });
}

/**
 * As `expire`, but cheap enough to run every few dozen commits: it looks only for the files that the retained history
 * added, and does not work out `released`. It also deletes the metadata files that no retained version needs.
 */
export function expireUnattended(
  context: CleanupContext,
  options: UnattendedOptions & Pick<ExpiryRequest, "maxVersions">,
  retry?: RetryOptions,
): Promise<ExpireResult> {
  const { maxVersions, dryRun, signal } = options;
  return reportExpiry(context, signal, async () => {
    assertMayChangeFiles(context);
    const { format } = context;
    const request = { maxVersions, force: true, signal };
    checkCollectable(await format.load());
    const first = await format.cleanup.planExpiry(request);
    if (first.versions.length + first.refs.length > 0) await assertSound(context, signal, first.versions[0]);
    // A plan that must be committed is stale by now, on a busy table.
    const commit = () => commitExpiry(context, request, options, retry, first.isCommit ? undefined : first);
    const plan = await (first.isCommit && context.betweenWrites ? context.betweenWrites(commit) : commit());
    const deleter = await deleteHistory(context, options, plan);
    try {
      await deleter.inOrder(await format.cleanup.supersededMetadataFiles());
      if (!dryRun) await deleter.inAnyOrder(await format.cleanup.releasedMetadataFiles());
    } catch (error) {
      // The versions are expired by now. The files that are left are for a later cleanup.
      if (!signal?.aborted) warnOf(context.emit, "OLD_METADATA_NOT_DELETED", format.root)(error);
    }
    return { versions: plan.versions, refs: plan.refs, ...deleter.result, released: [] };
  });
}

function reportExpiry(context: CleanupContext, signal: AbortSignal | undefined, work: () => Promise<ExpireResult>) {
  const detailsOf = (result: ExpireResult) => ({ ...cleanupDetails(result), versionsExpired: result.versions.length });
  return reportMaintenance(context, { table: context.format.root, task: "expire", signal, detailsOf }, work);
}

async function deleteHistory(context: CleanupContext, options: CleanupOptions, plan: Expiry): Promise<Deleter> {
  const deleter = new Deleter(context, options, plan.files.length);
  // After a commit the versions are expired, whatever the signal says. The files that it leaves are for a later cleanup.
  try {
    await deleter.inOrder(plan.files);
    if (!options.dryRun) await deleter.inOrder((await plan.lateFiles?.()) ?? []);
  } catch (error) {
    if (!(hasSentCommit() && options.signal?.aborted)) throw error;
  }
  return deleter;
}

async function measure(context: CleanupContext, plan: Expiry): Promise<readonly CleanedFile[]> {
  const locations = [...(await plan.released())].sort();
  const counter = new Deleter(context, { dryRun: true }, locations.length);
  await counter.inAnyOrder(locations);
  return counter.result.files;
}
