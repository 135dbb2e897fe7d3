import { checkTable } from "../../index.js";
import type { Findings, Summary } from "../shared/protocol.js";
import type { PageRequest } from "./tables.js";
import { snapshotFor, versionOf } from "./versions.js";

export async function summary(request: PageRequest): Promise<Summary> {
  const [table, { signal }] = [await request.table(), request];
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

const MAX_PROBLEMS = 200;

/** Checks the table without opening it, since it may be too damaged to open. */
export async function check(request: PageRequest): Promise<Findings> {
  const { scope, signal, get } = request;
  const target = await request.target();
  const result = await checkTable(target, { ...scope.options, deep: get("deep") !== undefined, signal });
  const { ok, versionsChecked, filesChecked, problems, lastGoodSnapshotId, lastGoodVersion } = result;
  const lastGood = lastGoodSnapshotId ?? lastGoodVersion;
  const isNewestDamaged = problems.some(
    ({ severity, versions }) => severity === "damage" && versions && versions.to > (lastGoodVersion ?? Infinity),
  );
  // A restore is a commit, so it cannot help where the log or the metadata is what is damaged.
  const canRestore = isNewestDamaged && (await snapshotFor(request).then(Boolean, () => false));
  return {
    ...{ ok, versionsChecked, filesChecked, problemCount: problems.length },
    lastSound: isNewestDamaged ? String(lastGood) : undefined,
    restore: canRestore ? `varve restore ${scope.argumentsFor(target)} ${lastGood}` : undefined,
    problems: problems
      .toSorted((a, b) => a.severity.localeCompare(b.severity))
      .slice(0, MAX_PROBLEMS)
      .map(({ severity, file, message, remedy }) => ({ severity, file, message, remedy })),
  };
}
