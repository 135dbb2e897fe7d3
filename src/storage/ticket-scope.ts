// Tells a write that it was made by the function of a transaction that holds a turn. If the write waited for that turn,
// and the function for the write, neither would move until the turn ran out.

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
