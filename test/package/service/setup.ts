import { Server, ServerCredentials } from "@grpc/grpc-js";
import { tableFromArrays, tableToIPC } from "apache-arrow";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import protobuf from "protobufjs";
import { CODECS } from "../../../src/formats/iceberg/avro/codecs.js";
import { parseContainer } from "../../../src/formats/iceberg/avro/container.js";
import { createTable } from "../../../src/index.js";
import { avroFile, COMPRESSORS } from "../../fuzz/mutate/avro.js";
import { plainDuckDB } from "../../support/plain-duckdb.js";
import { tempFolder } from "../../support/tables.js";

/** A Spark Connect server that answers every statement with one row, which holds 42. */
export async function startSpark() {
  const field = (bytes) => protobuf.Writer.create().uint32(18).bytes(bytes).finish();
  const rows = field(field(tableToIPC(tableFromArrays({ c0: Int32Array.of(42) }))));
  const server = new Server();
  const register = (name, kind, handle) =>
    server.register(`/spark.connect.SparkConnectService/${name}`, handle, Buffer.from, Buffer.from, kind);
  for (const name of ["Config", "ReleaseSession"]) register(name, "unary", (_, reply) => reply(null, Buffer.alloc(0)));
  register("ExecutePlan", "serverStream", (call) => call.write(rows, () => call.end()));
  const port = await promisify(server.bindAsync.bind(server))("127.0.0.1:0", ServerCredentials.createInsecure());
  return { address: `sc://127.0.0.1:${port}`, stop: () => server.forceShutdown() };
}

const python = (module) => (input) =>
  execFileSync(
    "python3",
    ["-c", `import sys, ${module}; sys.stdout.buffer.write(${module}.compress(sys.stdin.buffer.read()))`],
    { input },
  );
const AVRO = { snappy: COMPRESSORS.snappy, zstandard: COMPRESSORS.zstandard, bzip2: python("bz2"), xz: python("lzma") };

async function oneRow(format, properties = {}) {
  const location = tempFolder();
  await (await createTable(location, { format, schema: "id int", properties })).append([{ id: 7 }]);
  return location;
}

/** Tables that hold the id 7, by the codec that their metadata cannot be read without. */
export async function compressedTables() {
  const tables = {};
  for (const [codec, compress] of Object.entries(AVRO)) {
    const metadata = join((tables[codec] = await oneRow("iceberg")), "metadata");
    const list = join(
      metadata,
      readdirSync(metadata).find((name) => name.startsWith("snap-")),
    );
    const {
      header,
      blocks: [block],
      codec: old,
    } = parseContainer(readFileSync(list), list);
    const bytes = compress(await CODECS.get(old)(block.bytes, 2 ** 20));
    const entries = Array.from(header, ([key, value]) => [key, Buffer.from(value).toString()]);
    writeFileSync(list, avroFile({ ...Object.fromEntries(entries), "avro.codec": codec }, [{ ...block, bytes }]));
  }
  const log = join((tables.checkpoint = await oneRow("delta", { "delta.checkpointInterval": "1" })), "_delta_log");
  const checkpoint = join(log, "00000000000000000001.checkpoint.parquet");
  await plainDuckDB(`COPY (FROM '${checkpoint}') TO '${log}/copy' (FORMAT parquet, COMPRESSION zstd)`);
  renameSync(`${log}/copy`, checkpoint);
  for (const name of ["00000000000000000000.json", "_last_checkpoint"]) rmSync(join(log, name));
  return tables;
}
