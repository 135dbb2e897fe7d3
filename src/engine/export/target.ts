import type { DataStore } from "../../storage/store.js";
import { reasonOf } from "../../storage/disk.js";
import { isError } from "../../util/built-ins.js";
import type { Environment } from "../../util/environment.js";
import { StorageError } from "../../util/errors.js";
import type { Engine } from "../duckdb/engine.js";

/** Where an export goes, and what it runs with. */
export interface Target {
  /** As the caller gave it, for messages. */
  readonly name: string;
  readonly location: string;
  readonly store: DataStore;
  readonly engine: Engine;
  readonly environment: Environment;
  readonly signal: AbortSignal | undefined;
}

/** Names the target in the failure of a system call, which knows only of a draft. */
export function aboutTarget(error: unknown, { name }: Target): unknown {
  if (!(isError(error) && "syscall" in error)) return error;
  return new StorageError(`Cannot write ${name}: ${reasonOf(error)}.`, { file: name, cause: error });
}
