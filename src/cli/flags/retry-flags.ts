import { InvalidArgumentError, Option, type Command } from "commander";
import type { RetryOptions } from "../../model/table/configuration.js";
import { parseAge } from "../../table/shared/duration.js";
import { InputError } from "../../util/errors.js";

export interface RetryFlags {
  readonly retryMaxAttempts?: number;
  readonly retryMinInterval?: number;
  readonly retryMaxInterval?: number;
  readonly retryTotalTimeout?: number;
}

/** Adds the `RetryFlags` to a command that commits. */
export function withRetry(command: Command): Command {
  const flags = [
    ["--retry-max-attempts <n>", "attempts to commit, the first included (default: no limit)", attempts],
    ["--retry-min-interval <duration>", "the shortest pause between attempts (default: 5ms)", duration],
    ["--retry-max-interval <duration>", "the longest pause between attempts (default: 1s)", duration],
    ["--retry-total-timeout <duration>", "how long to keep trying after the first failure (default: 30m)", duration],
  ] as const;
  for (const [flag, description, parse] of flags) {
    // Spark commits by its own rules, and would ignore these limits.
    command.addOption(new Option(flag, description).argParser(parse).conflicts("spark"));
  }
  return command;
}

/** The library's `retry` option. A limit with no flag is left to the table. */
export function retryOf(flags: RetryFlags): RetryOptions {
  const {
    retryMaxAttempts: maxAttempts,
    retryMinInterval: minIntervalMs,
    retryMaxInterval: maxIntervalMs,
    retryTotalTimeout: totalTimeoutMs,
  } = flags;
  if ((minIntervalMs ?? 0) > (maxIntervalMs ?? Infinity))
    throw new InputError("--retry-min-interval must not be longer than --retry-max-interval.");
  return { maxAttempts, minIntervalMs, maxIntervalMs, totalTimeoutMs };
}

function attempts(text: string): number {
  if (!/^0*[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError("It must be a whole number of at least 1.");
  return Number(text);
}

export function duration(text: string): number {
  const milliseconds = parseAge(text);
  if (milliseconds === undefined) throw new InvalidArgumentError("Write it with a unit, such as 250ms, 10s or 5m.");
  return milliseconds;
}
