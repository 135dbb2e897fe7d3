import { deletedRows } from "../../../engine/read/deleted-rows.js";
import type { Session } from "../../../engine/duckdb/engine.js";
import { FILE, POSITION } from "../../../engine/read/file-rows.js";
import { inMasks } from "../../../engine/read/masks.js";
import { liveRows, type FileMatch } from "../../../engine/read/live-rows.js";
import type { RowRules } from "../../../engine/expression/row-rules.js";
import { HIDDEN, sqlNames } from "../../../engine/sql/sql-text.js";
import type { DataFile } from "../../../model/table/data-file.js";
import { ALL_ROWS, type Predicate } from "../../../model/table/predicate.js";
import { RowMask } from "../../../model/table/row-mask.js";
import { applyClauses, CLAUSE, type BoundClause } from "./clauses.js";
import type { Join } from "./join.js";
import { joinedItems } from "./joined-rows.js";
import { SOURCE_ROW, type MergeSource } from "./source.js";
import { rowTest, scanGroups } from "../../run/read-rows.js";
import { lineageColumns, rowIdColumn } from "../replace-rows.js";
import type { StatementRun } from "../../run/statement-run.js";
import { readingAll } from "../../../engine/duckdb/failed-file.js";
import type { RowCounts } from "../../../model/table/change.js";
import { duplicateError } from "./keys.js";
import { fittedText } from "../../../engine/expression/text-limits.js";

const ROW_ID = `${HIDDEN}row_id`;

/** What the clauses do to one group of files. */
export interface Joined {
  readonly matches: readonly (FileMatch & { readonly removed: RowMask })[];
  /** A query for the new rows of those that are updated. */
  readonly updated?: string;
}

/** What the clauses do to each group of files, and a query for the rows to insert. */
export interface Outcomes {
  readonly groups: readonly Joined[];
  readonly newRows: string | undefined;
  readonly counts: Partial<RowCounts>;
}

/** Joins the source with the target, and works out what the clauses do to each row. It serves for one `match`. */
export class Matcher {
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

  /** Writes nothing to the table. With `setsAside`, it also tries the table's rules on the rows that it would write. */
  async match(setsAside: boolean): Promise<Outcomes> {
    this.#setsAside = setsAside;
    const [run, session, source, join] = [this.#run, this.#session, this.#source, this.#join];
    const test = rowTest(run.context, run.state.configuration, (rows) =>
      this.#readsAll
        ? `SELECT 1 FROM (${rows})`
        : `SELECT 1 FROM (${this.#withPaddedKeys(rows)}) target JOIN (${source.sql}) source ON ${join.sql}`,
    );
    const { files } = await run.transaction.files(this.#predicate, test);
    const groups: Joined[] = [];
    const toJoin = source.count > 0 || this.#readsAll ? files : [];
    for await (const group of scanGroups(run, session, toJoin)) groups.push(await this.#joinFiles(group));
    return { groups, newRows: await this.#newRows(), counts: this.#counts };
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
    const from = `SELECT ${items.join(", ")} FROM (${this.#withPaddedKeys(target)}) target ${this.#readsAll ? "LEFT " : ""}JOIN (${this.#source.sql}) source ON ${this.#join.sql}`;
    const leading = [...new Set([FILE, POSITION, SOURCE_ROW, this.#source.locator])];
    const outcomes = applyClauses(clauses, run.schema, from, leading, lineageColumns(run, rowId && ROW_ID));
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
    // Doubles hold these numbers exactly, and are much quicker to fetch than bigints.
    const types = [{ kind: "int" }, { kind: "double" }, { kind: "double" }, { kind: "int" }] as const;
    for await (const { length, columns } of session.stream(
      `SELECT ${FILE}, CAST(${POSITION} AS DOUBLE), CAST(${SOURCE_ROW} AS DOUBLE), ${CLAUSE} FROM ${kept.from}`,
      types,
    )) {
      const [file, position, sourceRow, clause] = columns as [number[], number[], (number | null)[], (number | null)[]];
      for (let i = 0; i < length; i++) {
        if (sourceRow[i] !== null) this.#matchedSource.add(sourceRow[i]!);
        if (clause[i] === null) continue;
        const [{ matched, removed }, row] = [matches[file[i]!]!, position[i]!];
        if (matched.has(row)) {
          if (mayRepeat) continue;
          throw await duplicateError(
            session,
            this.#source,
            this.#join,
            sourceRow[i]!,
            "would change the same target row as another",
          );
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

  /** The target's rows with their `char` keys padded, as the source's are. Spark pads some only when it reads them. */
  #withPaddedKeys(rows: string): string {
    const { schema } = this.#run;
    const items = sqlNames(schema).flatMap((name, index) => {
      const field = schema[index]!;
      const isKey = field.limit?.kind === "char" && this.#join.reads.includes(field);
      return isKey ? `${fittedText(name, field.limit)} AS ${name}` : [];
    });
    return items.length > 0 ? `SELECT * REPLACE (${items.join(", ")}) FROM (${rows})` : rows;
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
    const outcomes = applyClauses(this.#inserts, run.schema, from, [this.#source.locator], lineageColumns(run));
    // Rows that are copied from the source, all of them, are the same each time and need not be stored again.
    const isCopy = !this.#setsAside && this.#inserts.every(({ set, where }) => set === "all" && where === undefined);
    const kept = isCopy
      ? { from: `(${outcomes})`, count: this.#source.count - this.#matchedSource.count }
      : await run.keep(session, `SELECT * FROM (${outcomes}) WHERE ${CLAUSE} IS NOT NULL`);
    this.#counts.inserted = kept.count;
    return kept.count > 0 ? this.#madeRows(this.#inserts, kept.from) : undefined;
  }

  async #madeRows(clauses: readonly BoundClause[], outcomes: string): Promise<string> {
    const making = clauses.flatMap((clause, index) => (clause.columns ? index : []));
    const columns = sqlNames(this.#run.schemaWithRowIds).join(", ");
    const select = (items: string): string =>
      `SELECT ${items} FROM ${outcomes} WHERE ${CLAUSE} IN (${making.join(", ")})`;
    const enforce = clauses === this.#inserts ? this.#rules.enforceNew : this.#rules.enforce;
    // A row of whenNotMatchedBySource has no place in the source.
    if (this.#readsAll || !this.#run.settings.rules?.length) return enforce(select(columns));
    const { place, locator } = this.#source;
    const rows = select(`${columns}, ${locator}`);
    if (this.#setsAside) await this.#session.run(readingAll(enforce(rows, place, true)));
    return `SELECT ${columns} FROM (${enforce(rows, place)})`;
  }
}
