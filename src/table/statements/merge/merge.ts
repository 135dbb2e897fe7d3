import { describeRow } from "../../../engine/expression/assignments.js";
import { deletedRows } from "../../../engine/read/deleted-rows.js";
import type { Session } from "../../../engine/duckdb/engine.js";
import { FILE, fileGroups, POSITION } from "../../../engine/read/file-rows.js";
import { inMasks } from "../../../engine/read/masks.js";
import { liveRows, type FileMatch } from "../../../engine/read/live-rows.js";
import { access } from "../../../engine/sql/reshape.js";
import type { RowRules } from "../../../engine/expression/row-rules.js";
import type { RowSource } from "../../../engine/sources/source.js";
import { HIDDEN, sqlNames } from "../../../engine/sql/sql-text.js";
import type { DataFile } from "../../../model/table/data-file.js";
import { InputError } from "../../../util/errors.js";
import { ALL_ROWS, type Predicate } from "../../../model/table/predicate.js";
import { RowMask } from "../../../model/table/row-mask.js";
import { feedRows } from "../../run/change-feed.js";
import { applyClauses, bindClause, CLAUSE, type BoundClause } from "./clauses.js";
import { bindJoin, type Join } from "./join.js";
import { joinedItems } from "./joined-rows.js";
import { clausesOf, isUpsert, type MergeOptions } from "./options.js";
import { SOURCE_ROW, stageMergeSource, type MergeSource } from "./source.js";
import type { StatementResult } from "../../shared/options.js";
import { rowTest } from "../../run/read-rows.js";
import { identityColumns, replaceRows, rowIdColumn, selectRows } from "../replace-rows.js";
import type { StatementRun } from "../../run/statement-run.js";
import { readingAll } from "../../../engine/duckdb/failed-file.js";
import { untag } from "../../../engine/sql/places.js";
import { reportBadRows, withRejected } from "../bad-rows.js";
import { mergeSchema } from "../schema-evolution.js";
import { parseSchema } from "../../../model/schema/schema-spec.js";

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
    await mergeSchema(run, rows, options, declared);
    const keys = isUpsert(options) && Array.isArray(options.on) ? options.on.map(String) : undefined;
    const storeSource = await stageMergeSource(run, session, rows, declared, keys ?? []);
    const rules = await run.rules();
    const { badRows } = rows;
    // Whether a row breaks a rule can depend on the target's row. If the join finds such rows, it is made without them.
    for (;;) {
      const source = await storeSource();
      const join = await bindJoin(session, options.on, run.schema, source);
      const bound: BoundClause[] = [];
      for (const clause of clauses) bound.push(await bindClause(session, clause, run.schema, source, rules));
      const plan = new Merge(run, session, source, join, bound, rules);
      if (keys) await plan.checkKeys();
      const rejected = badRows?.count;
      const outcomes = await (badRows?.collect(session, () => plan.match(true)) ?? plan.match(false));
      if (badRows?.count !== rejected) continue;
      await reportBadRows(run, rows);
      return withRejected(await plan.write(outcomes), rows);
    }
  });
}

const ROW_ID = `${HIDDEN}row_id`;

/** What the clauses do to one group of files. */
interface Joined {
  readonly matches: readonly (FileMatch & { readonly removed: RowMask })[];
  /** A query for the new rows of those that are updated. */
  readonly updated?: string;
}

/** What the clauses do to each group of files, and a query for the rows to insert. */
interface Outcomes {
  readonly groups: readonly Joined[];
  readonly newRows: string | undefined;
}

class Merge {
  readonly #run: StatementRun;
  readonly #session: Session;
  readonly #source: MergeSource;
  readonly #join: Join;
  readonly #rules: RowRules;
  readonly #onTarget: readonly BoundClause[];
  readonly #inserts: readonly BoundClause[];
  readonly #readsAll: boolean;
  readonly #matchedSource = new RowMask();
  #setsAside = false;
  readonly #counts = { inserted: 0, updated: 0, deleted: 0 };

  constructor(
    run: StatementRun,
    session: Session,
    source: MergeSource,
    join: Join,
    clauses: readonly BoundClause[],
    rules: RowRules,
  ) {
    this.#run = run;
    this.#session = session;
    this.#source = source;
    this.#join = join;
    this.#rules = rules;
    this.#onTarget = clauses.filter((clause) => clause.action !== "insert");
    this.#inserts = clauses.filter((clause) => clause.action === "insert");
    this.#readsAll = clauses.some((clause) => clause.when === "whenNotMatchedBySource");
  }

  /** A predicate that holds for every target row that the merge can affect. */
  get #predicate(): Predicate {
    return this.#readsAll ? ALL_ROWS : this.#join.predicate;
  }

  /** Refuses a source with a missing or repeated key. An upsert must leave one row for each key, even for a new key. */
  async checkKeys(): Promise<void> {
    const { schema, sql, count } = this.#source;
    const missing = this.#join.keys.find((key) => count > 0 && this.#source.given(schema.indexOf(key)) !== "true");
    if (missing)
      throw new InputError(`Not every row of the source has the key column "${missing.name}".`, {
        column: missing.name,
      });
    const keys = this.#join.keys.map((key) => access(schema, [key]));
    const [twice] = await this.#session.json(
      `SELECT ${SOURCE_ROW} AS row FROM (SELECT max(${SOURCE_ROW}) AS ${SOURCE_ROW} FROM (${sql})
       WHERE ${keys.map((key) => `${key} IS NOT NULL`).join(" AND ")} GROUP BY ${keys.join(", ")} HAVING count(*) > 1) LIMIT 1`,
    );
    if (twice) throw await this.#duplicate(Number(twice.row), "has the same key as another");
  }

  /** Writes nothing to the table. With `setsAside`, it also tries the table's rules on the rows that it would write. */
  async match(setsAside: boolean): Promise<Outcomes> {
    this.#setsAside = setsAside;
    const [run, session, source, join] = [this.#run, this.#session, this.#source, this.#join];
    const test = rowTest(run.context, run.state.configuration, (rows) =>
      this.#readsAll
        ? `SELECT 1 FROM (${rows})`
        : `SELECT 1 FROM (${rows}) target JOIN (${source.sql}) source ON ${join.sql}`,
    );
    const { files } = await run.transaction.files(this.#predicate, test);
    const groups: Joined[] = [];
    let done = 0;
    for await (const group of session.inTurn(
      fileGroups(run.context.store, source.count > 0 || this.#readsAll ? files : []),
    )) {
      run.options.onProgress?.({ phase: "scanning", fraction: done / files.length });
      groups.push(await this.#joinFiles(group));
      done += group.length;
    }
    return { groups, newRows: await this.#newRows() };
  }

  async write({ groups, newRows }: Outcomes): Promise<StatementResult> {
    const [run, session] = [this.#run, this.#session];
    const steps: readonly Joined[] = groups.length > 0 ? groups : [{ matches: [] }];
    for await (const [index, { matches, updated }] of session.inTurn(steps.entries())) {
      const inserted = index >= groups.length - 1 ? newRows : undefined;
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
    return run.finish(this.#counts, this.#join.text);
  }

  async #joinFiles(files: readonly DataFile[]): Promise<Joined> {
    const [run, session, clauses] = [this.#run, this.#session, this.#onTarget];
    const deleted = await deletedRows(run.reader(session), files);
    const schema = run.schemaWithRowIds;
    const wanted = [
      ...this.#join.reads,
      ...clauses.flatMap(({ named, copied }) => [...named, ...copied]),
      ...schema.slice(run.schema.length),
    ];
    const target = await liveRows(run.reader(session), files, schema, wanted, { deleted, predicate: this.#predicate });
    const rowId = rowIdColumn(run);
    const positions = [FILE, POSITION].map((column) => `target.${column}`);
    const items = [...positions, ...(rowId ? [`target.${rowId} AS ${ROW_ID}`] : []), ...this.#items(clauses)];
    const from = `SELECT ${items.join(", ")} FROM (${target}) target ${this.#readsAll ? "LEFT " : ""}JOIN (${this.#source.sql}) source ON ${this.#join.sql}`;
    const leading = [...new Set([FILE, POSITION, SOURCE_ROW, this.#source.locator])];
    const outcomes = applyClauses(clauses, run.schema, from, leading, identityColumns(run, rowId && ROW_ID));
    const kept = await run.keep(
      session,
      `SELECT * FROM (${outcomes}) WHERE ${CLAUSE} IS NOT NULL OR ${SOURCE_ROW} IS NOT NULL`,
    );

    const matches = files.map((file, index) => ({
      file,
      deleted: deleted[index]!,
      matched: new RowMask(),
      removed: new RowMask(),
    }));
    // Several source rows may match one target row if all they do is delete it, since the result is the same.
    const matchedClauses = clauses.filter((clause) => clause.when === "whenMatched");
    const mayRepeat = matchedClauses.every((clause) => clause.action === "delete" && clause.where === undefined);
    const updatedBefore = this.#counts.updated;
    const types = [{ kind: "int" }, { kind: "long" }, { kind: "long" }, { kind: "int" }] as const;
    for await (const { length, columns } of session.stream(
      `SELECT ${FILE}, ${POSITION}, ${SOURCE_ROW}, ${CLAUSE} FROM ${kept.from}`,
      types,
    )) {
      const [file, position, sourceRow, clause] = columns as [number[], bigint[], (bigint | null)[], (number | null)[]];
      for (let i = 0; i < length; i++) {
        if (sourceRow[i] !== null) this.#matchedSource.add(Number(sourceRow[i]));
        if (clause[i] === null) continue;
        const [{ matched, removed }, row] = [matches[file[i]!]!, Number(position[i])];
        if (matched.has(row)) {
          if (mayRepeat) continue;
          throw await this.#duplicate(Number(sourceRow[i]), "would change the same target row as another");
        }
        matched.add(row);
        const isDelete = clauses[clause[i]!]!.action === "delete";
        if (isDelete) removed.add(row);
        this.#counts[isDelete ? "deleted" : "updated"]++;
      }
    }
    return {
      matches: matches.filter(({ matched }) => matched.count > 0),
      updated: this.#counts.updated > updatedBefore ? await this.#madeRows(clauses, kept.from) : undefined,
    };
  }

  /** What the clauses need of the rows called `target` and `source`. */
  #items(clauses: readonly BoundClause[]): string[] {
    const copied = new Set(clauses.flatMap((clause) => clause.copied));
    const named = new Set(clauses.flatMap((clause) => clause.named));
    return [
      ...[SOURCE_ROW, ...this.#source.flags].map((column) => `source.${column}`),
      ...joinedItems("target", this.#run.schema, copied, named),
      ...joinedItems("source", this.#source.schema, copied, named),
    ];
  }

  /** A query for the rows to insert. */
  async #newRows(): Promise<string | undefined> {
    const [run, session] = [this.#run, this.#session];
    if (this.#inserts.length === 0 || this.#matchedSource.count === this.#source.count) return undefined;
    const isMatched = await inMasks(session, [this.#matchedSource], "0", `source.${SOURCE_ROW}`);
    const from = `SELECT ${this.#items(this.#inserts).join(", ")} FROM (${this.#source.sql}) source WHERE NOT ${isMatched}`;
    const outcomes = applyClauses(this.#inserts, run.schema, from, [this.#source.locator], identityColumns(run));
    const kept = await run.keep(session, `SELECT * FROM (${outcomes}) WHERE ${CLAUSE} IS NOT NULL`);
    this.#counts.inserted = kept.count;
    return kept.count > 0 ? this.#madeRows(this.#inserts, kept.from) : undefined;
  }

  async #madeRows(clauses: readonly BoundClause[], outcomes: string): Promise<string> {
    const making = clauses.flatMap((clause, index) => (clause.columns ? index : []));
    const columns = sqlNames(this.#run.schemaWithRowIds).join(", ");
    const select = (items: string): string =>
      `SELECT ${items} FROM ${outcomes} WHERE ${CLAUSE} IN (${making.join(", ")})`;
    // A row of whenNotMatchedBySource has no place in the source.
    if (this.#readsAll || !this.#run.settings.rules?.length) return this.#rules.enforce(select(columns));
    const { place, locator } = this.#source;
    const rows = select(`${columns}, ${locator}`);
    if (this.#setsAside) await this.#session.run(readingAll(this.#rules.enforce(rows, place, true)));
    return `SELECT ${columns} FROM (${this.#rules.enforce(rows, place)})`;
  }

  async #duplicate(row: number, fault: string): Promise<InputError> {
    const { schema, sql, place } = this.#source;
    const key = describeRow(schema, undefined, this.#join.keys);
    const query = `SELECT concat(${place}, ', with ', ${key}) FROM (${sql}) WHERE ${SOURCE_ROW} = ${row}`;
    // Use a new connection, because the merge's own may be in the middle of streaming a result.
    const [[text] = []] = await this.#run.context.runtime.engine.withSession(undefined, (session) =>
      session.rows(query, [{ kind: "string" }]),
    );
    const found = untag(text as string);
    return new InputError(`${found.message}, ${fault}. Nothing was committed.`, found.place);
  }
}
