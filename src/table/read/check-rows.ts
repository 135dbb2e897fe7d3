import { deletedRows } from "../../engine/read/deleted-rows.js";
import { fileGroups, inGroups } from "../../engine/read/file-rows.js";
import { recordFaults } from "../../engine/read/verify-statistics.js";
import { damage, unlessCorrupt, type Finding, type UsedFile } from "../../formats/check.js";
import type { TableConfiguration } from "../../model/table/configuration.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import { readerOf, type TableContext } from "../shared/context.js";
import type { WorkOptions } from "../shared/options.js";

const REMEDY =
  "Filters may miss its rows. Put back whichever of the two was changed; if neither was, write the rows again.";

/**
 * The deep check. Each item of `present` holds the metadata records of one file, and the newest record is compared with
 * the file's rows.
 */
export function checkRows(
  context: TableContext,
  present: readonly (readonly UsedFile[])[],
  findings: Finding[],
  { signal, onProgress }: WorkOptions,
): Promise<void> {
  const alike = new Map<TableConfiguration, UsedFile[]>();
  const others = new Map<string, UsedFile>();
  for (const records of present) {
    const used = { ...records.at(-1)!, spans: records.flatMap(({ spans }) => spans) };
    if (!used.data) others.set(used.location, used);
    else if (!alike.get(used.data.configuration)?.push(used)) alike.set(used.data.configuration, [used]);
  }
  return context.runtime.engine.withSession(signal, async (session) => {
    /**
     * One unreadable file fails the query of a whole group, so a failed group is split in half until the file is found.
     */
    const read = async (configuration: TableConfiguration, group: readonly UsedFile[]): Promise<void> => {
      const [reader, files] = [readerOf(context, session, configuration), group.map(({ data }) => data!.file)];
      const { location, spans } = group[0]!;
      const faults = await unlessCorrupt(
        () => recordFaults(reader, files, configuration.schema),
        (message) =>
          group.length === 1 &&
          findings.push(damage(location, message.includes(location) ? message : `${location}: ${message}`, spans)),
      );
      if (!faults && group.length > 1) {
        for (const half of inGroups(group, Math.ceil(group.length / 2))) await read(configuration, half);
      }
      for (const [index, fault] of faults?.entries() ?? []) {
        const { location, origin, spans } = group[index]!;
        if (fault) findings.push(damage(location, `${location} is not as ${origin} says: ${fault}.`, spans, REMEDY));
      }
    };
    let done = 0;
    for (const [configuration, files] of alike) {
      const sized = files.map((used) => ({ used, size: used.data!.file.size }));
      for await (const group of session.inTurn(fileGroups(context.store, sized, 64))) {
        await read(
          configuration,
          group.map(({ used }) => used),
        );
        onProgress?.({ phase: "scanning", fraction: (done += group.length) / (present.length - others.size) });
      }
    }

    if (others.size === 0 || findings.some(({ severity }) => severity === "damage")) return;
    const state = await context.format.load();
    const withDeletes = (await state.files(ALL_ROWS)).files.filter(({ deletes }) => deletes.length > 0);
    for (const group of inGroups(withDeletes)) {
      await unlessCorrupt(
        () => deletedRows(readerOf(context, session, state.configuration), group),
        (message) => {
          const culprit = [...others.values()].find(({ location }) => message.includes(location));
          findings.push(damage(culprit?.location ?? context.format.root, message, culprit?.spans));
        },
      );
    }
  });
}
