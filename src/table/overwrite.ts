import { withSession } from "../engine/engine.js";
import { bindFilter } from "../engine/filter.js";
import type { RowSource } from "../engine/sources/source.js";
import { writeSource } from "./append.js";
import { removeMatches } from "./delete.js";
import type { RowChanges, Where } from "./options.js";
import { countRows, type StatementRun } from "./statement.js";

export function overwrite(run: StatementRun, source: RowSource, where: Where | undefined): Promise<RowChanges> {
  return withSession(run.options.signal, async (session) => {
    const filter = await bindFilter(session, where, run.schema);
    // A row outside the filter would survive the next overwrite, so running a job twice would double it.
    const checks =
      where === undefined
        ? []
        : [{ condition: filter.sql, complaint: `it does not match the overwrite's filter, ${filter.text}.` }];
    const inserted = await writeSource(run, source, checks);
    const { added, removed, deleted } = await removeMatches(run, session, filter);
    return run.finish({
      filter: where === undefined ? undefined : filter.text,
      added: added.concat(inserted),
      removed,
      rows: { inserted: countRows(inserted), deleted },
    });
  });
}
