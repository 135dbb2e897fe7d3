import { InvalidArgumentError } from "commander";
import type { OptimizeOptions } from "../../../table/maintenance/optimize.js";
import { dialectOption, commaList, single, tableCommand, type Flags } from "../../arguments.js";
import { userMetadataOption } from "../../flags/commit-flags.js";
import { openTarget, withSpark } from "../../connection.js";
import { jsonLine } from "../../output.js";
import { byteSize, count, print, withProgress } from "../../terminal.js";

export const optimizeCommand = withSpark(
  tableCommand("optimize", "merge small files, purge deleted rows, and sort rows", [
    "lake/orders",
    "lake/orders --where \"day >= '2024-01-01'\" --z-order-by customer_id,amount",
  ]),
)
  .option("--where <sql>", "rewrite only the files that may hold a matching row", single)
  .addOption(dialectOption())
  .option("--sort-by <a,b>", "order each partition by these columns, each of which may end in ' desc'", commaList)
  .option("--z-order-by <a,b>", "interleave these columns, so that a filter on any of them skips files", commaList)
  .option("--full", "on a clustered table, also rewrite the files that were clustered by other columns")
  .option("--target-file-size <size>", "the size of new files, such as 256MB (default: the table's setting)", bytes)
  .option("--branch <name>", "optimize this Iceberg branch")
  .addOption(userMetadataOption())
  .action(async (location: string, flags: Flags & OptimizeOptions) => {
    const [table, { json, ...options }] = await openTarget(location, flags);
    const result = await withProgress((work) => table.optimize({ ...options, ...work }));
    const { version, filesRemoved, filesAdded, bytesRemoved, bytesAdded } = result;
    const effect =
      filesRemoved === 0
        ? "merged the manifests"
        : `rewrote ${count(filesRemoved, "file")} (${byteSize(bytesRemoved)}) as ${filesAdded} (${byteSize(bytesAdded)})`;
    if (json) await print(jsonLine(result));
    else await print(result.committed ? `Committed version ${version}: ${effect}.\n` : "Nothing to optimize.\n");
  });

function bytes(text: string): number {
  const [, amount, unit = ""] = /^(\d{1,15}) ?(?:([kmg])i?)?b?$/i.exec(text) ?? [];
  if (!amount) throw new InvalidArgumentError("Write it as 268435456 or 256MB.");
  return Number(amount) * 1024 ** ["", "k", "m", "g"].indexOf(unit.toLowerCase());
}
