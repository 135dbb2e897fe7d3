import { join } from "node:path";
import { expect, it } from "vitest";
import { connect, writeTable } from "../../../src/index.js";
import { listen } from "../../support/events.js";
import { tempFolder } from "../../support/tables.js";
import { folderOf, ONE_ROW, oneRowFiles } from "./support.js";

it.each(Object.keys(ONE_ROW))(
  "loads 10,000 %s files, each in a folder of its own, in under 50 queries",
  async (extension) => {
    const { runtime, take } = listen();
    const root = join(tempFolder(), "t");
    await writeTable(root, { file: folderOf(oneRowFiles(extension, 10_000)) }, { runtime });
    expect(take("query").length).toBeLessThan(50);
    const query = `SELECT count(*) AS n, count(DISTINCT id) AS ids FROM '${root}' WHERE id = part AND name = 'n' || id`;
    expect(await (await connect()).sql(query).toArray()).toEqual([{ n: 10_000n, ids: 10_000n }]);
  },
  600_000,
);
