import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { tempFolder } from "./tables.js";

/** Writes files into a folder, and gives the folder. A `.parquet` file is given as a query, and any other as its content. */
export async function fillFolder(files, folder = join(tempFolder(), "files")) {
  let database;
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    if (!name.endsWith(".parquet") || typeof content !== "string") {
      writeFileSync(path, content);
      continue;
    }
    database ??= await DuckDBInstance.create(":memory:", { autoload_known_extensions: "false", threads: "1" });
    const connection = await database.connect();
    const [query, options = ""] = content.split(";");
    await connection.run(`COPY (${query}) TO '${path.replaceAll("'", "''")}' (FORMAT parquet ${options})`);
    connection.closeSync();
  }
  database?.closeSync();
  return folder;
}
