import { sumBy } from "../../util/collections.js";
import type { Explain } from "../parser/explain.js";
import { listReads, narrowReads } from "../pruning/reads.js";
import { bindQuery } from "../query/bound-query.js";
import { translateQuery, writtenAliasAt } from "../query/dialect.js";
import { rowsOf } from "../session/results.js";
import type { Runners } from "./family.js";

const COLUMNS = `table string, alias string, files_read int, files_from_metadata int, files_skipped int,
  columns_read list<string>, columns_skipped list<string>`;

export const EXPLAIN_RUNNERS: Runners<Explain> = {
  async explain({ query }, scope) {
    scope.executor?.refuse("EXPLAIN");
    const translated = await translateQuery(scope, query);
    const { inputs, needs } = await bindQuery(scope, translated, []);
    const listed = await listReads(needs);
    const reads = await scope.withSession((session) => narrowReads(session, listed));
    const rows = reads.map(({ input, files, total = 0, counted = [], columns }, index) => {
      const { table, alias, start } = inputs[index]!;
      const fromMetadata = sumBy(counted, (group) => group.files);
      const read = new Set(files?.length === 0 ? [] : columns);
      return {
        table,
        alias: writtenAliasAt(translated, start) ?? alias,
        files_read: files?.length,
        files_from_metadata: files && fromMetadata,
        files_skipped: files && total - files.length - fromMetadata,
        columns_read: input.columns.filter((field) => read.has(field)).map(({ name }) => name),
        columns_skipped: input.columns.filter((field) => !read.has(field)).map(({ name }) => name),
      };
    });
    return rowsOf(COLUMNS, rows);
  },
};
