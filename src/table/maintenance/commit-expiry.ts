import { checkCollectable, type Expiry, type ExpiryRequest } from "../../formats/cleanup.js";
import type { RetryOptions } from "../../model/table/configuration.js";
import { isReallyInside } from "../../storage/containment.js";
import { parentOf } from "../../storage/location.js";
import { CommitEvents } from "../../transaction/commit-events.js";
import { Retries } from "../../transaction/retries.js";
import { ConflictError, UnsupportedError } from "../../util/errors.js";
import type { CleanupContext, CleanupOptions } from "./deleter.js";

/** Plans and commits until no other writer commits first, and gives the plan that was committed. */
export async function commitExpiry(
  context: CleanupContext,
  request: ExpiryRequest,
  { dryRun, signal }: CleanupOptions,
  retry: RetryOptions | undefined,
  first?: Expiry,
): Promise<Expiry> {
  const { format, environment } = context;
  const events = new CommitEvents(context, format.root);
  const turn = dryRun ? undefined : context.turns?.begin(events, { signal });
  const retries = new Retries(environment, events, turn);
  retries.configure(retry);
  try {
    for (;;) {
      signal?.throwIfAborted();
      const head = await format.load();
      checkCollectable(head);
      const plan = (retries.attempts === 0 && first) || (await format.cleanup.planExpiry(request));
      await checkInside(context, plan.files);
      // The holder of a turn may have read a version that is about to expire, whichever rows it is working on.
      if (plan.versions.length > 0 && (await turn?.giveWay("all", Infinity)) && plan.isCommit) continue;
      signal?.throwIfAborted();
      const attempts = ++retries.attempts;
      if (dryRun || (await plan.commit())) {
        if (!dryRun && plan.isCommit) events.committed("expire", { version: head.version, attempts });
        return plan;
      }
      events.lost("expire", { rule: "contention" }, attempts);
      if (!retries.mayRetry()) throw new ConflictError("Other writers kept committing first, so nothing was expired.");
      await retries.pause(signal, "race");
    }
  } finally {
    await turn?.end();
  }
}

/** Refuses files behind a symbolic link. `Deleter` would skip them, and their versions would be reported as expired. */
async function checkInside({ store, format }: CleanupContext, files: readonly string[]): Promise<void> {
  for (const folder of new Set(files.map(parentOf))) {
    if (await isReallyInside(store, format.root, folder)) continue;
    throw new UnsupportedError(`${folder} is reached by a symbolic link, and nothing is deleted through one.`);
  }
}
