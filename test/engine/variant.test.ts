import { join } from "node:path";
import { expect, it } from "vitest";
import { withSession } from "../../src/engine/engine.js";
import { readFooters } from "../../src/engine/footers.js";
import { textLiteral } from "../../src/engine/sql-text.js";
import { tempFolder } from "../support/tables.js";

it("knows a shredded variant by its Parquet annotation", async () => {
  const path = join(tempFolder(), "variant.parquet");
  const [columns] = await withSession(undefined, async (session) => {
    await session.run(`COPY (SELECT CAST({size: 1} AS VARIANT) AS document) TO ${textLiteral(path)}`);
    return readFooters(session, [path]);
  });
  expect(columns).toMatchObject([{ name: "document", kind: "variant" }]);
});
