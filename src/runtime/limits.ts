import type { Limits } from "../engine/duckdb/engine.js";
import { InputError, quoted } from "../util/errors.js";
import { parseSize } from "./sizes.js";
import type { RuntimeOptions } from "./options.js";

const MIN_MEMORY = 32 * 2 ** 20;
const MAX_THREADS = 1024;

/** The limits that the options give, or else the environment. An empty variable counts as unset. */
export function limitsOf({ memoryLimit, threads }: RuntimeOptions): Limits {
  const { VARVE_MEMORY_LIMIT, VARVE_THREADS } = process.env;
  return {
    memoryLimit:
      readMemoryLimit(memoryLimit, "memoryLimit") ??
      readMemoryLimit(VARVE_MEMORY_LIMIT || undefined, "VARVE_MEMORY_LIMIT"),
    threads: readCount(threads, "threads") ?? readCount(VARVE_THREADS || undefined, "VARVE_THREADS"),
  };
}

/** The bytes of a memory limit. `name` is the option, flag or variable that gave it. */
export function readMemoryLimit(value: unknown, name: string): number | undefined {
  if (value === undefined) return undefined;
  const bytes = typeof value === "string" ? parseSize(value) : value;
  if (typeof bytes === "number" && bytes >= MIN_MEMORY && bytes <= Number.MAX_SAFE_INTEGER) return Math.floor(bytes);
  throw new InputError(
    `${name} must be a size of at least 32MiB, such as 256MiB, 1.5GB or a number of bytes, not ${shown(value)}.`,
  );
}

/** A number of threads or of queries. `name` is the option, flag or variable that gave it. */
export function readCount(value: unknown, name: string): number | undefined {
  if (value === undefined) return undefined;
  const count = typeof value === "string" && /^\d+$/.test(value.trim()) ? Number(value) : value;
  if (typeof count === "number" && Number.isInteger(count) && count >= 1 && count <= MAX_THREADS) return count;
  throw new InputError(`${name} must be a whole number from 1 to ${MAX_THREADS}, not ${shown(value)}.`);
}

function shown(value: unknown): string {
  if (typeof value === "string") return quoted(value);
  return typeof value === "number" || value === null ? String(value) : `a value of type ${typeof value}`;
}
