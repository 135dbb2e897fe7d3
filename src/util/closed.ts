import { InputError } from "./errors.js";

/** The error for work that a runtime's `close` has stopped or refused. */
export function runtimeClosed(): InputError {
  return new InputError("The runtime is closed.");
}
