import { onTestFinished, vi } from "vitest";
import { untilAborted } from "../../src/util/abort.js";

/** An environment on fake timers. `keepsAlive` counts the running sleeps that would keep a process from exiting. */
export function fakeTime() {
  vi.useFakeTimers({ toFake: ["setTimeout", "Date"], now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const time = {
    keepsAlive: 0,
    elapsed: () => Date.now(),
    random: () => 1,
    pass: (milliseconds) => vi.advanceTimersByTimeAsync(milliseconds),
    async sleep(milliseconds, signal?, { ref = true } = {}) {
      time.keepsAlive += Number(ref);
      try {
        await untilAborted(new Promise((resolve) => setTimeout(resolve, milliseconds)), signal);
      } finally {
        time.keepsAlive -= Number(ref);
      }
    },
  };
  return time;
}
