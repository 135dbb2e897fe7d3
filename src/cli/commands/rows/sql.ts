import { Command } from "commander";
import { readFile } from "node:fs/promises";
import { text as readAll } from "node:stream/consumers";
import { InputError, messageOf } from "../../../util/errors.js";
import type { SparkOptions } from "../../../spark/executor.js";
import { sparkOptionsOf, takeConnection, withConnection, withSpark, type ConnectionFlags } from "../../connection.js";
import { dialectOption, jsonOption } from "../../arguments.js";
import type { DialectOptions } from "../../../table/shared/dialect.js";
import { runScript } from "../../script.js";
import { withRowOutput, type RowFlags } from "../../rows.js";
import { interruption } from "../../terminal.js";
import { abortable } from "../../../storage/abortable.js";

const EXAMPLES = `
Examples:
  varve sql --warehouse lake 'SELECT status, count(*) FROM orders VERSION AS OF 3 GROUP BY ALL'
  varve sql "MERGE INTO orders t USING 'fixes.csv' s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *"
  varve sql --warehouse lake --dialect spark --file nightly.sql
  varve sql --warehouse lake`;

export const sqlCommand = withRowOutput(
  withSpark(withConnection(new Command("sql")))
    .description("run SQL on the tables in a folder or a catalog")
    .argument("[statement]", "one or more statements (default: standard input, or a prompt)")
    .option("--warehouse <folder>", "the folder in which tables are found by name (default: the working folder)")
    .addOption(dialectOption())
    .option("--file <script>", "run the statements in a file")
    .addOption(jsonOption()),
)
  .addHelpText("after", EXAMPLES)
  .action(
    async (
      statement: string | undefined,
      flags: RowFlags & ConnectionFlags & SparkOptions & DialectOptions & { warehouse?: string; file?: string },
    ) => {
      if (statement !== undefined && flags.file !== undefined)
        throw new InputError("Give a statement or --file, not both.");
      const { connect } = await import("../../../sql/connect.js");
      const lake = await connect({
        ...takeConnection(flags)[0],
        ...sparkOptionsOf(flags),
        warehouse: flags.warehouse,
        dialect: flags.dialect,
      });
      try {
        if (statement === undefined && flags.file === undefined && process.stdin.isTTY) {
          return await (await import("../../prompt.js")).prompt(lake, flags);
        }
        await runScript(
          lake,
          statement ??
            (await (flags.file === undefined
              ? readAll(abortable(process.stdin, interruption))
              : readScript(flags.file))),
          flags,
          interruption,
        );
        if (lake.inTransaction)
          throw new InputError("The script ended inside a transaction, which was rolled back. End it with COMMIT.");
      } finally {
        await lake.close();
      }
    },
  );

function readScript(path: string): Promise<string> {
  return readFile(path, "utf8").catch((cause: unknown) => {
    throw new InputError(`Cannot read ${path}: ${messageOf(cause)}`, { cause });
  });
}
