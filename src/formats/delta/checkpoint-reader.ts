import { joinLocation, nameOf } from "../../storage/location.js";
import { resolvePath, type Action } from "./actions.js";
import { parseActions, readLogFile } from "./log-file.js";
import type { Checkpoint, Log } from "./log.js";

/** The actions of some kinds, in batches, from a checkpoint of any naming and either specification. */
export async function* readCheckpoint(
  log: Log,
  checkpoint: Checkpoint,
  kinds: readonly Action["kind"][],
): AsyncGenerator<Action[]> {
  const sidecars = new Set<string>();
  const wanted = kinds.includes("add") || kinds.includes("remove") ? [...kinds, "sidecar" as const] : kinds;
  for (const part of checkpoint.parts) {
    for await (const actions of readPart(log, part, wanted)) {
      for (const { kind, record } of actions) {
        // Sidecars always lie in this folder, so an absolute path still works after the table has moved.
        if (kind === "sidecar") sidecars.add(nameOf(resolvePath("", record.path, part)));
      }
      yield actions.filter(({ kind }) => kind !== "sidecar");
    }
  }
  for (const name of sidecars) yield* readPart(log, joinLocation(log.folder, "_sidecars", name), kinds);
}

export async function* readPart(
  log: Log,
  location: string,
  kinds: readonly Action["kind"][],
): AsyncGenerator<Action[]> {
  if (!location.endsWith(".json")) {
    const { readParquetActions } = await import("./checkpoint-rows.js");
    yield* readParquetActions(log, location, kinds);
    return;
  }
  let batch: Action[] = [];
  for (const action of parseActions(log, location, await readLogFile(log, location))) {
    if (kinds.includes(action.kind) && batch.push(action) === 20_000) {
      yield batch.reverse();
      batch = [];
    }
  }
  yield batch.reverse();
}
