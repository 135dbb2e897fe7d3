import { Readable } from "node:stream";
import { onAbort } from "../util/abort.js";

/**
 * The items of a caller's stream, until the signal aborts. A stalled stream may never answer, so after the signal it is
 * asked to end and is not waited for. The caller must call `return` when it is done.
 */
export function abortable<T>(source: AsyncIterable<T>, signal: AbortSignal | undefined): AsyncIterableIterator<T> {
  const iterator = source[Symbol.asyncIterator]();
  let interrupt: ((reason: unknown) => void) | undefined;
  let ending: Promise<unknown> | undefined;
  const end = (): Promise<unknown> => (ending ??= (async () => iterator.return?.())());
  const stopListening = onAbort(signal, () => {
    interrupt?.(signal?.reason);
    end().catch(() => undefined);
    // The iterator of a Node stream handles `return` only after the read that is pending.
    if (source instanceof Readable) source.destroy();
  });
  const unlessAborted = <R>(step: () => Promise<R>): Promise<R> =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      interrupt = reject;
      Promise.resolve(step()).then(resolve, reject);
    });
  return {
    next: signal ? () => unlessAborted(() => iterator.next()) : () => iterator.next(),
    async return() {
      try {
        await unlessAborted(end);
      } catch (error) {
        // The signal is no failure of the stream, and its call reports it.
        if (!signal?.aborted) throw error;
      } finally {
        stopListening();
      }
      return { done: true, value: undefined };
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
