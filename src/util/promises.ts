/** As `Promise.all`, but it rejects only after every promise has settled, so that the caller can safely clean up. */
export async function settleAll<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

/** Yields to the event loop, so that timers and requests can run during long work. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}
