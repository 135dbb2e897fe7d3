// Carries a public call's signal to the requests that it makes. Formats, stores and catalog clients are shared by many
// calls, so the signal follows the call's asynchronous context and is not a parameter of theirs.
//
// Invariant: a call rejects with its signal's reason only if its commit has not been applied and never will be.
//
// Race: the signal can fire while a commit is on its way. So from `beginCommit` on, the call's requests are not
// aborted at once: each has a grace period, in which it can bring the outcome. A request that is cut off fails as any
// storage failure does, which the commit loop reports as an unknown outcome.

import { AsyncLocalStorage } from "node:async_hooks";
import { onAbort, untilAborted } from "../util/abort.js";
import { InputError, StorageError } from "../util/errors.js";

/** How long a cancelled call waits for each request that settles its commit or removes its files. */
export const GRACE_MS = 2000;

/**
 * Thrown for a request that was cancelled with its call. It is a storage error, so that no format takes it for damage.
 */
export class CancelledError extends StorageError {
  override name = "StorageError";

  constructor() {
    super("The call was cancelled, and no answer came in time.");
  }
}

interface Call {
  readonly signal: AbortSignal;
  isCommitting: boolean;
  /** Set when a request has outlasted its grace period. The call's later requests then get none. */
  hasGivenUp: boolean;
  hasEnded: boolean;
}

const contexts = new AsyncLocalStorage<{ readonly call: Call; readonly isCleanup: boolean } | undefined>();
let running = 0;

function currentCall(): Call | undefined {
  const call = contexts.getStore()?.call;
  return call?.hasEnded ? undefined : call;
}

function hasGrace(call: Call): boolean {
  return call.isCommitting || contexts.getStore()?.isCleanup === true;
}

/**
 * Runs a public call under its signal. A call that is made inside another, by its callback or its source, does not
 * inherit the outer call's signal.
 */
export async function cancellable<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
  if (signal === undefined || signal === null) return contexts.run(undefined, work);
  checkSignal(signal);
  signal.throwIfAborted();
  const call = { signal, isCommitting: false, hasGivenUp: false, hasEnded: false };
  running++;
  try {
    return await contexts.run({ call, isCleanup: false }, work);
  } catch (error) {
    if (!(error instanceof CancelledError)) throw error;
    if (call.isCommitting)
      throw new StorageError(`${error.message} A change had been sent: look before you try again.`);
    signal.throwIfAborted();
    throw error;
  } finally {
    call.hasEnded = true;
    // On Node 20 an enabled context slows every promise in the process.
    if (--running === 0) contexts.disable();
  }
}

/** The signal of the running call, for a public call that Varve makes as a part of it. */
export function currentSignal(): AbortSignal | undefined {
  return currentCall()?.signal;
}

export function checkSignal(signal: AbortSignal | undefined): void {
  if (signal && typeof signal.throwIfAborted !== "function")
    throw new InputError("signal must be an AbortSignal, such as the signal of an AbortController.");
}

/** As `cancellable`, for each step of a generator. The code that consumes the items is no part of the call. */
export async function* cancellableSteps<T>(
  signal: AbortSignal | undefined,
  steps: AsyncGenerator<T>,
): AsyncGenerator<T> {
  try {
    for (let next; !(next = await cancellable(signal, () => steps.next())).done;) yield next.value;
  } finally {
    await steps.return(undefined);
  }
}

/** Runs work that removes what the call has written, and so must go on after the signal. */
export function asCleanup<T>(work: () => Promise<T>): Promise<T> {
  const call = currentCall();
  return call ? contexts.run({ call, isCleanup: true }, work) : work();
}

/** For a step that is too short to interrupt: throws if the call should not start it. */
export function throwIfCancelled(): void {
  const call = currentCall();
  if (call?.signal.aborted && !hasGrace(call)) throw new CancelledError();
}

/** Call this just before sending a request that changes a table. It is the last moment at which the signal stops it. */
export function beginCommit(): void {
  throwIfCancelled();
  const call = currentCall();
  if (call) call.isCommitting = true;
}

/** Whether the call has sent a commit that has landed, or may have. */
export function hasSentCommit(): boolean {
  return currentCall()?.isCommitting ?? false;
}

/** Call this where no commit of the call is in doubt, so that the signal takes effect at once again. */
export function resumeCancelling(signal: AbortSignal | undefined): void {
  const call = currentCall();
  if (call) call.isCommitting = false;
  signal?.throwIfAborted();
}

/** Runs a request or a pause. When the call gives it up, its signal aborts, and this rejects with a `CancelledError`. */
export async function interruptible<T>(work: (signal: AbortSignal | undefined) => Promise<T>): Promise<T> {
  const call = currentCall();
  if (!call) return work(undefined);
  const controller = new AbortController();
  const stop = (): void => controller.abort(new CancelledError());
  const waits = hasGrace(call);
  let timer: NodeJS.Timeout | undefined;
  const stopListening = onAbort(call.signal, () => {
    if (!waits || call.hasGivenUp) return stop();
    timer = setTimeout(() => {
      call.hasGivenUp = true;
      stop();
    }, GRACE_MS);
  });
  try {
    controller.signal.throwIfAborted();
    return await untilAborted(work(controller.signal), controller.signal);
  } finally {
    stopListening();
    clearTimeout(timer);
  }
}

/**
 * Waits for a load that several calls share, which runs under the signal of the call that started it. If that call is
 * cancelled, the others call `join` again, so `join` must forget a load that has failed.
 */
export async function sharedLoad<T>(join: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await interruptible(join);
    } catch (error) {
      if (!(error instanceof CancelledError) || currentCall()?.hasGivenUp) throw error;
      throwIfCancelled();
    }
  }
}
