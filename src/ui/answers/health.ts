import { checkTable } from "../../index.js";
import type { Findings, Summary } from "../shared/protocol.js";
import type { Asked } from "./tables.js";
import { snapshotFor, versionOf } from "./versions.js";

export async function summary(asked: Asked): Promise<Summary> {
  const [table, { signal }] = [await asked.table(), asked];
  const described = await table.describe({ signal });
  const commits = await table.history({ limit: 10, signal });
  const last = commits.find(({ branch }) => branch === undefined);
  const { format, location, rows, files, bytes, metadataFiles, metadataBytes, due } = described;
  return {
    ...{ ...versionOf(described), format, location, rows, files, bytes, metadataFiles, metadataBytes, due },
    // On Iceberg an alteration or a restore is later than the version that it leaves.
    ...(last && { operation: last.operation, time: last.timestamp.getTime() }),
  };
}

const MOST_PROBLEMS = 200;

/** It needs no handle, since the table may be too damaged to open. */
export async function check(asked: Asked): Promise<Findings> {
  const { scope, signal, get } = asked;
  const target = await asked.target();
  const result = await checkTable(target, { ...scope.options, deep: get("deep") !== undefined, signal });
  const { ok, versionsChecked, filesChecked, problems, lastGoodSnapshotId, lastGoodVersion } = result;
  const lastGood = lastGoodSnapshotId ?? lastGoodVersion;
  const isNewestDamaged = problems.some(
    ({ severity, versions }) => severity === "damage" && versions && versions.to > (lastGoodVersion ?? Infinity),
  );
  // A restore is a commit, so it cannot help where the log or the metadata is what is damaged.
  const canRestore = isNewestDamaged && (await snapshotFor(asked).then(Boolean, () => false));
  return {
    ...{ ok, versionsChecked, filesChecked, problemCount: problems.length },
    lastSound: isNewestDamaged ? String(lastGood) : undefined,
    restore: canRestore ? `varve restore ${scope.wordsFor(target)} ${lastGood}` : undefined,
    problems: problems
      .toSorted((a, b) => a.severity.localeCompare(b.severity))
      .slice(0, MOST_PROBLEMS)
      .map(({ severity, file, message, remedy }) => ({ severity, file, message, remedy })),
  };
}
