import { pushAll } from "../../util/collections.js";
import { checkBoolean } from "../../util/setting-checks.js";
import type { DialectOptions } from "../shared/dialect.js";
import { bindFilter } from "../../engine/expression/filter.js";
import type { RowSource } from "../../engine/sources/source.js";
import { InputError } from "../../util/errors.js";
import { removePartitions } from "./written-partitions.js";
import { APPEND_KEYS, writeSource, type AppendOptions } from "./append.js";
import { reportBadRows, requireGoodRows, withRejected } from "./bad-rows.js";
import { feedFiles } from "../run/change-feed.js";
import { removeMatches } from "./delete.js";
import { withDrift } from "./schema-evolution.js";
import type { StatementResult, Where } from "../shared/options.js";
import { countRows, type StatementRun } from "../run/statement-run.js";

export async function overwrite(
  run: StatementRun,
  source: RowSource,
  options?: OverwriteOptions,
): Promise<StatementResult> {
  const { where, dynamic = false } = options ?? {};
  checkBoolean(dynamic, "dynamic");
  if (dynamic && where !== undefined) throw new InputError("Give one of where and dynamic, not both.");
  return run.withSession(async (session) => {
    const { filter, text, files } = await withDrift(run, source, options, async () => {
      const filter = await bindFilter(session, where, run.schema);
      const text = where === undefined ? undefined : filter.text;
      // A row outside the filter would survive the next overwrite, so running a job twice would double it.
      const checks = text
        ? [{ condition: filter.sql, complaint: `it does not match the overwrite's filter, ${text}.` }]
        : [];
      return { filter, text, files: await writeSource(run, source, checks) };
    });
    requireGoodRows(source, files);
    await reportBadRows(run, source);
    const deleted = await (dynamic ? removePartitions(run, session, files) : removeMatches(run, session, filter));
    pushAll(run.added, files);
    await feedFiles(run, session, "insert", files);
    return withRejected(run.finish({ inserted: countRows(files), deleted }, text), source);
  });
}

/** Which rows an overwrite replaces. */
export interface OverwriteOptions extends AppendOptions, DialectOptions {
  /** Replaces only the rows that match. Every new row must match too. */
  readonly where?: Where;
  /**
   * Replaces only the partitions that get new rows.
   *
   * As in Spark, the files of an earlier Iceberg partitioning stay, even if they have rows of the same partition. Use
   * `where` on such a table.
   */
  readonly dynamic?: boolean;
}

export const OVERWRITE_KEYS = ["where", "dialect", "dynamic", ...APPEND_KEYS];
