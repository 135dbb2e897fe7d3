import { writeBatch } from "../../engine/write/js-writer.js";
import { conformRelation, type Relation, type RowCheck } from "../../engine/sql/conform.js";
import { unionAll } from "../../engine/read/file-rows.js";
import { unionOfParts } from "../../engine/read/query-parts.js";
import { conformedPart } from "../../engine/sources/conformed-parts.js";
import { BatchSource } from "../../engine/sources/batch-source.js";
import type { RowSource } from "../../engine/sources/source.js";
import { isArrow } from "../../engine/sources/stream-source.js";
import { sqlNames } from "../../engine/sql/sql-text.js";
import { partitionsAtOnce } from "../../engine/write/partitioned.js";
import { canWriteBatch } from "../../engine/write/write-files.js";
import type { NewFile } from "../../model/table/data-file.js";
import { BATCH_ROWS } from "../../model/values/batches.js";
import { pushAll } from "../../util/collections.js";
import { feedFiles, feedsWholeFiles } from "../run/change-feed.js";
import type { DriftOptions } from "./drift.js";
import { selectNewFiles } from "./new-files/new-files.js";
import { withDrift } from "./schema-evolution.js";
import { locatorItems, reportBadRows, screenRows, withRejected } from "./bad-rows.js";
import type { BadRowOptions, StatementResult } from "../shared/options.js";
import { countRows, type StatementRun } from "../run/statement-run.js";
import { numberRows } from "../run/identity-values.js";

/** The options of `append`. */
export interface AppendOptions extends DriftOptions, BadRowOptions {}

export const APPEND_KEYS = ["mergeSchema", "rescue", "onBadRow"];

export async function append(run: StatementRun, source: RowSource, options?: DriftOptions): Promise<StatementResult> {
  const newFiles = await selectNewFiles(run, source);
  if (newFiles?.isEmpty) return withRejected(run.finish(), source);
  const files = await withDrift(run, source, options, () => writeSource(run, source));
  await reportBadRows(run, source);
  pushAll(run.added, files);
  if (feedsWholeFiles(run)) await run.withSession((session) => feedFiles(run, session, "insert", files));
  await newFiles?.remember();
  return withRejected(run.finish({ inserted: countRows(files) }), source);
}

/** Whether the rows are few, can be read again, and go in as they are. */
export function isSmallAppend(source: unknown, options: AppendOptions | undefined): boolean {
  const isPlain = !options?.mergeSchema && options?.rescue === undefined && !options?.onBadRow;
  return isPlain && Array.isArray(source) && source.length <= BATCH_ROWS && !isArrow(source[0]);
}

/** The rows of a smaller source fit in memory, however they are scattered. */
const LARGE_BYTES = 32 * 2 ** 20;

export async function writeSource(
  run: StatementRun,
  source: RowSource,
  checks: readonly RowCheck[] = [],
): Promise<NewFile[]> {
  const rules = await run.rules();
  const batch = await source.prepare(rules.inputSchema);
  const destination = run.destination();
  const needsQuery = checks.length > 0 || run.options.handedOver?.isEmpty === false;
  if (batch && !needsQuery && canWriteBatch(destination))
    return writeBatch(batch, { ...destination, deferUpload: run.transaction.earlyStart?.deferUpload });
  return run.withSession(async (session) => {
    if (batch || source instanceof BatchSource) session.markShort();
    const { badRows } = source;
    const enforce = run.settings.rules?.length
      ? (rows: string, place?: string): string => rules.enforceNew(rows, place, badRows !== undefined)
      : undefined;
    const schema = rules.inputSchema;
    const conform = (relation: Relation, part = 0): string => {
      const extra = badRows ? locatorItems(relation.locator!, part) : [];
      return conformRelation(relation, schema, { checks, enforce, extra });
    };
    const parts = (await source.parts?.(schema))?.map((part) => conformedPart(part, schema, conform));
    const queries = parts
      ? await unionOfParts(session, parts, schema)
      : (await source.relations(session, schema)).map(conform);
    if (queries.length === 0) return [];
    let query = unionAll(queries);
    if (badRows) {
      const aliases = run.schema.map((_, index) => `c${index}`);
      const goodRows = await screenRows(run, session, badRows, queries, aliases);
      query = `SELECT * FROM (${await goodRows()}) t(${sqlNames(run.schema).join(", ")})`;
    }
    query = await numberRows(run, session, query);
    const { configuration } = destination;
    const mayScatter = configuration.spec.fields.length > 0 && !parts && ((await source.bytes?.()) ?? 0) > LARGE_BYTES;
    return run.write(session, query, {
      ...destination,
      rowBytes: source.rowBytes,
      partitionsAtOnce: mayScatter ? await partitionsAtOnce(session, query, configuration) : undefined,
    });
  });
}
