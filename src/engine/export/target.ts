import type { DataStore } from "../../storage/store.js";
import { isError } from "../../util/built-ins.js";
import type { Environment } from "../../util/environment.js";
import type { Engine } from "../duckdb/engine.js";
import { cannotWrite } from "../write/written-file.js";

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
export function withTargetName(error: unknown, { name }: Target): unknown {
  return isError(error) && "syscall" in error ? cannotWrite(name, error) : error;
}
