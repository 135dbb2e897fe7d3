import { join } from "node:path";
import { expect, it } from "vitest";
import { withSession } from "../../support/runtime.js";
import { openFile } from "../../../src/engine/parquet/local-files.js";
import { textLiteral } from "../../../src/engine/sql/sql-text.js";
import { tempFolder } from "../../support/tables.js";

it("knows a shredded variant by its Parquet annotation", async () => {
  const path = join(tempFolder(), "variant.parquet");
  await withSession(undefined, (session) =>
    session.run(`COPY (SELECT CAST({size: 1} AS VARIANT) AS document) TO ${textLiteral(path)}`),
  );
  const { columns } = await withSession(undefined, (session) =>
    openFile({ location: path, path }, session, (reason) => expect.fail(reason)),
  );
  expect(columns).toMatchObject([{ name: "document", kind: "variant" }]);
});
