import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { parquetWriteFile } from "hyparquet-writer";
import { answerOf, given, serve, tally, timed } from "./program.js";

const filename = `${given.lake}/orders.parquet`;
const read = async () => parquetReadObjects({ file: await asyncBufferFromFile(given.orders), compressors });

await serve({
  /** It reads the input file itself. */
  load() {},

  objectsOut: async () => tally(await timed(read)),

  async objectsIn({ orders }) {
    const rows = await read();
    const { schema } = await parquetMetadataAsync(await asyncBufferFromFile(orders));
    await timed(() => {
      const columnData = schema.slice(1).map(({ name }) => ({ name, data: rows.map((row) => row[name]) }));
      return parquetWriteFile({ filename, columnData, schema });
    });
  },

  async digest() {
    const { digestOf, literal } = await import("./database.js");
    return answerOf(await digestOf(`FROM ${literal(filename)}`));
  },
});
