import { FIRST_AGREED_SECOND, FIRST_GREGORIAN_DAY } from "../../model/table/julian.js";
import type { Session } from "../duckdb/engine.js";
import type { OpenFile } from "./local-files.js";
import { walkColumn, type StoredColumn } from "./footer/column-tree.js";
import { columnName, exactColumns, exactScan } from "./exact-scan.js";
import { anyValue } from "./int96-profile.js";

/** The name of the first of the `used` columns whose values, or names, DuckDB's own reader would change. */
export async function misreadColumn(
  session: Session,
  file: OpenFile,
  used: readonly number[],
): Promise<string | undefined> {
  const request = { files: [file], used };
  const exact = await exactColumns(session, request);
  for (const index of used) {
    const { name } = exact[index]!;
    if (isTwin(exact[index]!, exact)) return name;
    for (const path of walkColumn(exact[index]!)) {
      const { leaf, children, hasStandIns } = path.at(-1)!;
      if (hasStandIns || children.some((child) => isTwin(child, children))) return name;
      const from = leaf?.decoding?.from;
      const isShape = leaf?.type.kind === "binary" && leaf.needsCopy;
      if (isShape || from === "wide-decimal" || (from === "int96" && leaf!.type.kind === "timestamp_ns")) return name;
    }
    // A footer without statistics marks a column as legacy even if it has no value that is old enough to differ.
    for (const path of walkColumn(file.columns[index]!)) {
      const { leaf } = path.at(-1)!;
      if (leaf?.legacyZone === undefined) continue;
      const first = leaf.type.kind === "date" ? FIRST_GREGORIAN_DAY * 86_400 : FIRST_AGREED_SECOND;
      const isOld = anyValue({ sql: columnName(index), path }, (value) => `epoch(${value}) < ${first}`);
      const rows = await exactScan(session, request, file.columns);
      if ((await session.json(`SELECT 1 FROM ${rows} WHERE ${isOld} LIMIT 1`)).length > 0) return name;
    }
  }
  return undefined;
}

/** DuckDB renames a column whose name differs only in case from an earlier one's, and gives that one's values instead. */
function isTwin(column: StoredColumn, siblings: readonly StoredColumn[]): boolean {
  return siblings.find(({ name }) => name.toLowerCase() === column.name.toLowerCase())!.name !== column.name;
}
