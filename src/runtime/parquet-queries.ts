import type { Engine, Session } from "../engine/duckdb/engine.js";
import { openFiles } from "../engine/parquet/local-files.js";
import { engineErrorOf } from "../engine/sql/engine-error.js";
import { cast, literal, readParquet, sqlType, textLiteral } from "../engine/sql/sql-text.js";
import type { ParquetQueries, QueriedFile } from "../formats/parquet-queries.js";
import type { DataStore } from "../storage/store.js";
import { CorruptTableError, InputError } from "../util/errors.js";

/** The part of the engine that a format may use, for the files of one store. */
export function parquetQueries(engine: Engine, store: DataStore): ParquetQueries {
  return {
    sql: { sqlType, cast, literal, textLiteral },
    withColumn: (location, column, work) =>
      engine
        .withSession(undefined, async (session) => {
          // Any commit may have to read a checkpoint.
          session.markShort();
          const [opened] = await openFiles(session, store, [{ location }]);
          await opened!.sparse?.fill([column], opened!.sparse.groups);
          return work(queriedFile(session, opened!.path));
        })
        .catch((error: unknown) => {
          if (error instanceof CorruptTableError || error instanceof InputError || engineErrorOf(error))
            return undefined;
          throw error;
        }),
  };
}

function queriedFile(session: Session, path: string): QueriedFile {
  return {
    from: readParquet([path]),
    stream: (sql, types) => session.stream(sql, types),
    rows: (sql, types) => session.rows(sql, types),
    async selectTexts(texts) {
      const table = session.newName();
      await session.run(`CREATE OR REPLACE TEMPORARY TABLE ${table} (name VARCHAR)`);
      await session.insert(table, [{ kind: "string" }], [{ length: texts.length, columns: [texts] }]);
      return `SELECT name FROM ${table}`;
    },
  };
}
