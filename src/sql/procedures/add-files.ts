import { InputError, quoted, UnsupportedError } from "../../util/errors.js";
import { onTable, output, type Procedures } from "./procedure.js";

export const ADD_FILES: Procedures = {
  add_files: {
    parameters: "source_table | check_duplicate_files",
    needs: "source_table",
    run: onTable(async (table, { source_table: source, check_duplicate_files: checks = true }, scope) => {
      if (checks !== true) throw new UnsupportedError("add_files always refuses a file that the table has already.");
      const result = await table.addFiles(pathOf(source), scope.work);
      return output(scope, "added_files_count long", { added_files_count: result.filesAdded }, result);
    }),
  },
};

/** Spark writes a folder as `` `parquet`.`path` ``. A bare path does too. */
function pathOf(source: unknown): string {
  if (typeof source !== "string") throw new InputError("source_table is a string, such as '`parquet`.`folder`'.");
  const [, kind = "parquet", path] = /^`?(\w+)`?\.`((?:[^`]|``)+)`$/.exec(source) ?? [];
  if (kind.toLowerCase() !== "parquet") throw new UnsupportedError(`add_files takes Parquet, and not ${quoted(kind)}.`);
  return path?.replaceAll("``", "`") ?? source;
}
