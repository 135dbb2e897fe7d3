import { asyncBufferFromFile, parquetMetadataAsync } from "hyparquet";
import { describe, expect, it } from "vitest";
import { ALL_ROWS } from "../../../src/model/table/predicate.js";
import { findTable } from "../../../src/table/locate/locate.js";
import { FORMATS, newTable, WRITERS } from "../../support/tables.js";

describe.each(FORMATS)("a %s file that holds NaN", (format) => {
  it.each(Object.keys(WRITERS))("gets no upper bound from the %s writer, as others would trust it", async (writer) => {
    const table = await newTable(format, { score: "double" }, { properties: WRITERS[writer](format) });
    await table.append([{ score: 1 }, { score: NaN }]);
    const state = await (await findTable(table.location, {})).format.load();
    const [file] = (await state.files(ALL_ROWS)).files;
    expect(file.statistics(state.configuration.schema[0]).upper).toBeUndefined();
    const footer = await parquetMetadataAsync(await asyncBufferFromFile(file.location));
    expect(footer.row_groups[0].columns[0].meta_data.statistics?.max_value).toBeUndefined();
  });
});
