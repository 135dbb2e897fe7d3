import type { Session } from "../../../engine/duckdb/engine.js";
import type { RowSource } from "../../../engine/sources/source.js";
import type { RowMask } from "../../../model/table/row-mask.js";
import { feedRows } from "../../run/change-feed.js";
import { bindClause, type BoundClause } from "./clauses.js";
import { bindJoin } from "./join.js";
import { clausesOf, isUpsert, onOf, type MergeOptions } from "./options.js";
import { stageMergeSource } from "./source.js";
import type { StatementResult } from "../../shared/options.js";
import { replaceRows, selectRows } from "../replace-rows.js";
import type { StatementRun } from "../../run/statement-run.js";
import { reportBadRows, withRejected } from "../bad-rows.js";
import { selectNewFiles } from "../new-files/new-files.js";
import { mergeSchema } from "../schema-evolution.js";
import { parseSchema } from "../../../model/schema/schema-spec.js";
import { checkKeys } from "./keys.js";
import { Matcher, type Joined, type Outcomes } from "./matcher.js";
import { numberRows } from "../../run/identity-values.js";

/**
 * Joins the source with the target's files, a group of files at a time, reading only the columns that the clauses need.
 * The result of each joined row goes to a temporary file and its position into a row mask, so memory holds only the
 * source.
 */
export function merge(run: StatementRun, rows: RowSource, options: MergeOptions): Promise<StatementResult> {
  return run.withSession(async (session) => {
    const clauses = clausesOf(options);
    // This throws for an append-only table, which allows a merge only if it just inserts.
    if (clauses.some(({ action }) => action !== "insert")) run.state.writeSettings("update");
    const declared = options.sourceSchema === undefined ? [] : parseSchema(options.sourceSchema);
    const newFiles = await selectNewFiles(run, rows);
    if (newFiles?.isEmpty) return withRejected(run.finish(), rows);
    await mergeSchema(run, rows, options, declared);
    const on = onOf(options, run.state.configuration);
    const keys = isUpsert(options) && Array.isArray(on) ? on.map(String) : undefined;
    const storeSource = await stageMergeSource(run, session, rows, declared, keys ?? []);
    const rules = await run.rules();
    const { badRows } = rows;
    // Whether a row breaks a rule can depend on the target's row. If the join finds such rows, it is made without them.
    for (;;) {
      const source = await storeSource();
      const join = await bindJoin(session, on, run.schema, source);
      const bound: BoundClause[] = [];
      for (const clause of clauses) bound.push(await bindClause(session, clause, run.schema, source, rules));
      const matcher = new Matcher(run, session, source, join, bound, rules);
      if (keys) await checkKeys(session, source, join);
      const rejected = badRows?.count;
      const outcomes = await (badRows?.collect(session, () => matcher.match(true)) ?? matcher.match(false));
      if (badRows?.count !== rejected) continue;
      await reportBadRows(run, rows);
      await writeOutcomes(run, session, outcomes);
      await newFiles?.remember();
      return withRejected(run.finish(outcomes.counts, join.text), rows);
    }
  });
}

async function writeOutcomes(run: StatementRun, session: Session, { groups, newRows }: Outcomes): Promise<void> {
  const steps: readonly Joined[] = groups.length > 0 ? groups : [{ matches: [] }];
  for await (const [index, { matches, updated }] of session.inTurn(steps.entries())) {
    const inserted =
      newRows && index >= groups.length - 1 ? await numberRows(run, session, newRows, run.schemaWithRowIds) : undefined;
    await replaceRows(
      run,
      session,
      matches,
      [updated, inserted].filter((query) => query !== undefined),
    );
    const before = async (mask: (match: Joined["matches"][number]) => RowMask): Promise<string> =>
      selectRows(
        run,
        session,
        matches.map((match) => ({ file: match.file, mask: mask(match) })),
      );
    await feedRows(run, session, async () => ({
      delete: await before(({ removed }) => removed),
      update_preimage: await before(({ matched, removed }) => matched.difference(removed)),
      update_postimage: updated,
      insert: inserted,
    }));
  }
}
