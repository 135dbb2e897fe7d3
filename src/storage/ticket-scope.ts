// Lets a write find out that it was called from the callback of a transaction which holds the table's turn. If the
// write waited for that turn while the callback waited for the write, both would be stuck until the turn expired.

import { AsyncLocalStorage } from "node:async_hooks";

const scopes = new AsyncLocalStorage<readonly string[]>();
let running = 0;

/** The names of the tickets under which the running code was called. */
export function enclosingTickets(): readonly string[] {
  return scopes.getStore() ?? [];
}

export async function withinTicket<T>(name: string, work: () => Promise<T>): Promise<T> {
  running++;
  try {
    return await scopes.run([...enclosingTickets(), name], work);
  } finally {
    // On Node 20 an enabled context slows every promise in the process.
    if (--running === 0) scopes.disable();
  }
}
