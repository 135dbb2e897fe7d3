import { describe, expect, it } from "vitest";
import { connect, openTable } from "../../../src/index.js";
import { fillFolder } from "../../support/folders.js";
import { FORMATS, idsOf, newTable, rowsOf, tempFolder } from "../../support/tables.js";

describe.each(FORMATS)("%s", (format) => {
  it("COPY INTO loads each file once, and shares its record with the library", async () => {
    const [lake, table] = [await connect({ warehouse: tempFolder() }), await newTable(format, { id: "long" })];
    const folder = await fillFolder({ "a.txt": "id|n\n1|-\n", "b.txt": "id|n\n2|x\n", "c.json": '{"id": 3}' });
    const copy = async (clauses) => (await lake.sql(`COPY INTO '${table.location}' FROM '${folder}' ${clauses}`))[0];
    const options = "FORMAT_OPTIONS ('sep' = '|', 'nullValue' = '-') COPY_OPTIONS ('mergeSchema' = 'true')";
    expect(await copy(`FILEFORMAT = CSV PATTERN = '*.txt' ${options}`)).toMatchObject({
      filesLoaded: 2,
      rowsInserted: 2n,
    });
    expect((await rowsOf(table)).map(({ n }) => n)).toEqual([null, "x"]);
    await lake.sql(`BEGIN; COPY INTO '${table.location}' FROM '${folder}'; ROLLBACK`);
    expect(await table.append({ file: folder, onlyNew: true })).toMatchObject({ rowsInserted: 1 });
    await fillFolder({ "c.json": '{"id": 40}' }, folder);
    expect(await copy("")).toMatchObject({ committed: false, filesSkipped: 3, changedFiles: [`${folder}/c.json`] });
    await copy("FILES = ('c.json') COPY_OPTIONS (force = true)");
    expect(await idsOf(table)).toEqual([1, 2, 3, 40]);
    await expect(copy("FORMAT_OPTIONS ('inferSchema' = 'true')")).rejects.toThrow(/no option "inferSchema"/);
    await expect(copy("COPY_OPTIONS ('force' = 'yes')")).rejects.toThrow(/'true' or 'false'/);
  });

  it("CONVERT adopts a folder, and add_files adds another", async () => {
    const lake = await connect({ warehouse: tempFolder() });
    const [folder, more] = await Promise.all(
      [1, 2].map((id) => fillFolder({ [`k=0${id}/a.parquet`]: `SELECT ${id} AS id` })),
    );
    const convert = (to) => lake.sql(`CONVERT TO ${to} parquet.\`${folder}\` NO STATISTICS PARTITIONED BY (k INT)`);
    expect(await convert(format)).toMatchObject([{ filesAdded: 1 }]);
    expect(await convert(format)).toEqual([{ message: expect.stringMatching(/already/) }]);
    await expect(convert(FORMATS.find((other) => other !== format))).rejects.toThrow(/varve convert/);
    const add = (source) => lake.sql(`CALL system.add_files(table => '${folder}', source_table => '${source}')`);
    await expect(add(`\`orc\`.\`${more}\``)).rejects.toThrow(/takes Parquet/);
    await add(`\`parquet\`.\`${more}\``);
    await expect(add(more)).rejects.toThrow(/already/);
    expect(await rowsOf(await openTable(folder))).toEqual([1, 2].map((id) => ({ id, k: id })));
  });
});
