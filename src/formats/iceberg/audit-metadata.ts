import { quoted } from "../../model/errors.js";
import { joinLocation, nameOf } from "../../storage/location.js";
import type { Store } from "../../storage/store.js";
import { damage, FROM_BACKUP, unlessCorrupt, warning, type Finding } from "../audit.js";
import type { TableFormat } from "../format.js";
import type { MetadataVersion } from "./catalog.js";
import { versionOf } from "./history.js";
import { MetadataFolder, versionName, versionNumber } from "./metadata-folder.js";
import type { IcebergState } from "./state.js";

/** Checks the chain of metadata files, and gives the newest one that can be read. */
export async function auditMetadata(
  format: TableFormat,
  store: Store,
  findings: Finding[],
): Promise<MetadataVersion | undefined> {
  const folder = new MetadataFolder(store, joinLocation(format.root, "metadata"));
  // The hint is written after its commit, so it is read before.
  const hinted = await folder.hintedNumber();
  const names = (await folder.list()).sort(new Intl.Collator("en", { numeric: true }).compare);
  const newest = names.reduce((most, name) => Math.max(most, versionNumber(name) ?? -1), -1);
  if (newest >= 0 && hinted > newest) {
    const file = folder.locate(versionName(newest + 1, false));
    findings.push(damage(file, `${file} is missing: version-hint.text shows that the table had reached v${hinted}.`));
  }

  let failure = "";
  const state = await unlessCorrupt(
    () => format.load(),
    (message) => (failure = message),
  );
  let source: MetadataVersion | undefined = (state as IcebergState | undefined)?.parts.source;
  if (!source) {
    const file = folder.locate(names.findLast((name) => failure.includes(name)) ?? names.at(-1) ?? "");
    for (const name of names.slice(0, Math.max(names.indexOf(nameOf(file)), 0)).reverse()) {
      source ??= await unlessCorrupt(
        () => folder.read(name),
        () => undefined,
      );
    }
    const fallback = source ? ` Until then, open ${source.location} to read the table as it was before.` : "";
    findings.push(damage(file, failure, [], FROM_BACKUP + fallback));
  }
  if (!source) return undefined;
  findings.push(...contradictions(source));

  // Cleanup takes the oldest first, so one that is missing after one that is there was lost.
  let isKept = false;
  for (const entry of source.metadata["metadata-log"]) {
    const name = nameOf(entry["metadata-file"]);
    const file = folder.locate(name);
    const report = (message: string) => findings.push(damage(file, message));
    if (names.includes(name)) {
      isKept = true;
      await unlessCorrupt(() => folder.read(name), report);
    } else if (isKept && !(await store.stat(file))) {
      // The listing may be older than the version that was loaded.
      report(`The chain of metadata files has a gap: ${file} is missing.`);
    }
  }
  return source;
}

function contradictions({ location, metadata }: MetadataVersion): Finding[] {
  const findings: Finding[] = [];
  const report = (fault: string) => findings.push(damage(location, `${location} is damaged: ${fault}.`));
  const ids = new Set<bigint>();
  for (const snapshot of metadata.snapshots) {
    const id = snapshot["snapshot-id"];
    if (ids.has(id)) report(`it has snapshot ${id} twice`);
    if (versionOf(snapshot) > metadata["last-sequence-number"]) report(`snapshot ${id} is past last-sequence-number`);
    ids.add(id);
  }
  for (const [name, { "snapshot-id": id }] of Object.entries(metadata.refs ?? {})) {
    if (!ids.has(id)) report(`the ref ${quoted(name)} names snapshot ${id}, which it lacks`);
  }
  const lost = metadata["snapshot-log"].find((entry) => !ids.has(entry["snapshot-id"]));
  if (lost) {
    const message = `${location} lacks snapshot ${lost["snapshot-id"]}, which its snapshot-log names.`;
    findings.push(warning(location, message, "Some engines leave this when they expire. If none has, put it back."));
  }
  return findings;
}
