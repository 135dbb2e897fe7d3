import { CancelledError } from "../../storage/cancellation.js";
import { StorageError } from "../../util/errors.js";
import type { Connection } from "./connection.js";
import { CatalogError, statusOf } from "./transport.js";

/**
 * Sends a change. If the outcome is unknown, it polls `isDone` for the effect. It resends only with `mayResend`,
 * because a second drop or rename could hit another table that has since taken the name.
 */
export async function settleChange(
  connection: Connection,
  send: () => Promise<unknown>,
  isDone: () => Promise<boolean>,
  mayResend = false,
): Promise<void> {
  let unknownOutcome: CatalogError | undefined;
  for (let round = 0; round < connection.attempts; round++) {
    try {
      if (!unknownOutcome || mayResend) return void (await send());
    } catch (error) {
      if (unknownOutcome && error instanceof CancelledError) break;
      if (!(error instanceof CatalogError && error.outcomeUnknown)) throw error;
      unknownOutcome = error;
    }
    await connection.pauseInDoubt(round);
    if (await isDone().catch(() => false)) return;
  }
  throw new StorageError(`${unknownOutcome!.message} The catalog may still carry it out. Look before you try again.`);
}

/** True if the request succeeds, and false if the catalog refuses it with this status. Other failures are thrown. */
export async function succeedsUnless(status: number, request: Promise<unknown>): Promise<boolean> {
  try {
    await request;
    return true;
  } catch (error) {
    if (statusOf(error) === status) return false;
    throw error;
  }
}
