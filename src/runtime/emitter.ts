import { channel } from "node:diagnostics_channel";
import type { Emit, RuntimeEvent } from "../util/events/events.js";

/**
 * Sends each event to a runtime's listener and to the subscribers of the `varve` channel. An event may follow a commit
 * that has landed, so a listener's fault must not reach the call. Node reports a subscriber's as an uncaught exception.
 */
export function emitterOf(onEvent: ((event: RuntimeEvent) => unknown) | undefined): Emit {
  const subscribers = channel("varve");
  return (event) => {
    subscribers.publish(event);
    try {
      const result = onEvent?.(event);
      if (result) Promise.resolve(result).catch(() => undefined);
    } catch {
      // Reporting this as a warning would call the same listener again.
    }
  };
}
