import { quoted } from "../../model/errors.js";
import { isFileAction, logicalKey, member, type Action } from "./actions.js";
import { ENGINE } from "./commit-info.js";

/** How a commit contradicts itself or the commits before it: at most one phrase for each kind of fault. */
export function commitFaults(actions: readonly Action[], wasAdded: (location: string) => boolean): string[] {
  const files = actions.filter(isFileAction);
  const adds = files.filter(({ kind }) => kind === "add");
  const removes = files.filter(({ kind }) => kind === "remove");
  const faults: string[] = [];

  const keys = new Set<string>();
  const twice = files.find((action) => keys.size === keys.add(`${action.kind} ${logicalKey(action)}`).size);
  if (twice) faults.push(`it has the ${twice.kind} action of ${quoted(twice.record.path)} twice`);
  for (const kind of ["protocol", "metaData"]) {
    if (actions.filter((action) => action.kind === kind).length > 1) faults.push(`it has two ${kind} actions`);
  }
  const added = new Set(adds.map(({ location }) => location));
  const stranger = removes.find(({ location }) => !wasAdded(location) && !added.has(location));
  if (stranger) faults.push(`it removes ${quoted(stranger.record.path)}, which no version before it has`);

  const info = actions.find((action) => action.kind === "commitInfo")?.record ?? {};
  const isOwn = typeof info.engineInfo === "string" && info.engineInfo.startsWith(ENGINE);
  // Other engines count change files, and files that came out empty, in their metrics.
  if (!isOwn) return faults;
  const metric = (...names: string[]): number =>
    Number(names.map((name) => member(info.operationMetrics, name)).find(Boolean) ?? 0);
  const filesAdded = metric("numAddedFiles", "numFiles", "numTargetFilesAdded", "numRestoredFiles");
  const filesRemoved = metric("numRemovedFiles", "numTargetFilesRemoved");
  // A file with a new deletion vector is removed and added again.
  const masked = metric("numDeletionVectorsAdded", "numTargetDeletionVectorsAdded");
  for (const [kind, claimed, found] of [
    ["add", filesAdded + masked, adds.length],
    ["remove", filesRemoved + masked, removes.length],
  ] as const) {
    if (found < claimed) faults.push(`it has ${found} of the ${claimed} ${kind} actions that its commitInfo counts`);
  }
  return faults;
}
