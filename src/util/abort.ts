interface Subscription {
  readonly listeners: Set<() => void>;
  readonly notify: () => void;
}

const subscriptions = new WeakMap<AbortSignal, Subscription>();

/**
 * Calls `listener` when the signal aborts, or at once if it has. Gives the function that stops listening. A signal gets
 * one event listener however many calls share it, because Node warns of a leak at the eleventh.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  if (!signal || signal.aborted) return () => undefined;
  const { listeners, notify } = subscriptions.get(signal) ?? subscribe(signal);
  const own = (): void => listener();
  listeners.add(own);
  return () => {
    if (!listeners.delete(own) || listeners.size > 0) return;
    signal.removeEventListener("abort", notify);
    subscriptions.delete(signal);
  };
}

function subscribe(signal: AbortSignal): Subscription {
  const listeners = new Set<() => void>();
  const subscription = { listeners, notify: () => listeners.forEach((listener) => listener()) };
  signal.addEventListener("abort", subscription.notify, { once: true });
  subscriptions.set(signal, subscription);
  return subscription;
}

/** Waits for a promise, or rejects with the signal's reason. The work goes on, and a later failure of it is ignored. */
export function untilAborted<T>(work: T | PromiseLike<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return Promise.resolve(work);
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => reject(signal.reason as Error));
    void Promise.resolve(work).then(resolve, reject).then(stopListening);
  });
}

/**
 * Has a signal abort a controller, until the function that this gives is called. `AbortSignal.any` cannot be undone,
 * and on Node 20 a long-lived signal keeps a record of each use.
 */
export function forwardAbort(signal: AbortSignal | undefined, controller: AbortController): () => void {
  return onAbort(signal, () => controller.abort(signal?.reason));
}

/** Does work with a signal of its own that follows the caller's, for a function that adds event listeners itself. */
export async function withOwnSignal<T>(
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal | undefined) => Promise<T>,
): Promise<T> {
  if (!signal) return work(undefined);
  const controller = new AbortController();
  const stopForwarding = forwardAbort(signal, controller);
  try {
    return await work(controller.signal);
  } finally {
    stopForwarding();
  }
}
