import { exportTo, type AnyExportOptions } from "../../table/run/export-to.js";
import { RowStream } from "../../table/run/row-stream.js";
import type { CopyTo } from "../parser/exports.js";
import { planQuery } from "../query/query.js";
import { rowsOf } from "../session/results.js";
import { outsideTransaction, type Runners } from "./family.js";

export const EXPORT_RUNNERS: Runners<CopyTo> = {
  "copy-to": outsideTransaction("COPY TO", async ({ query, target, options: { format, ...options } }, scope) => {
    const planned = await planQuery(scope, query);
    const rows = new RowStream(scope.warehouse, scope.work, () => Promise.resolve(planned));
    // The library checks the format.
    const count = await exportTo(rows, target, { ...options, fileFormat: format as AnyExportOptions["fileFormat"] });
    const message = `Wrote ${count.toLocaleString("en-US")} ${count === 1 ? "row" : "rows"} to ${target}.`;
    return { ...rowsOf("file string, rows long", [{ file: target, rows: count }]), report: { message } };
  }),
};
