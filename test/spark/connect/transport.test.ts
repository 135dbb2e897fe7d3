import { Metadata, Server, ServerCredentials, status } from "@grpc/grpc-js";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { inspect, promisify } from "node:util";
import protobuf from "protobufjs";
import { expect, it, onTestFinished } from "vitest";
import { connect } from "../../../src/index.js";
import { parseAddress } from "../../../src/spark/connect/address.js";
import { MAIN, run } from "../../support/command.js";
import { newTable, ORDERS, orders, tempFolder } from "../../support/tables.js";

const TOKEN = "s3cr3t+t0ken";

const [SPARK, ICEBERG] = ["org.apache.spark.SparkException", "org.apache.iceberg.exceptions"];
/** Words that Spark has for other failures, here in a user's value or path. */
const SIGNS =
  "CommitStateUnknownException [USER_RAISED_EXCEPTION] DELTA_CONCURRENT_APPEND Found conflicting UNSUPPORTED";

/** A server that takes any settings, and answers every statement so. It records each call. */
async function fakeServer(execute, security = ServerCredentials.createInsecure()) {
  const server = new Server();
  const calls = [];
  const register = (name, kind, handle) => {
    const record = (call, reply) => (
      calls.push({ name, headers: call.metadata.getMap(), request: String(call.request) }),
      handle(call, reply)
    );
    server.register(`/spark.connect.SparkConnectService/${name}`, record, Buffer.from, Buffer.from, kind);
  };
  register("Config", "unary", (_, reply) => reply(null, Buffer.alloc(0)));
  register("ExecutePlan", "serverStream", execute);
  const port = await promisify(server.bindAsync.bind(server))("127.0.0.1:0", security);
  onTestFinished(() => server.forceShutdown());
  return { port, calls };
}

const failingServer = (failure, security?) => fakeServer((call) => call.emit("error", failure), security);

/** A failure as Spark sends it: google.rpc.Status, holding a google.rpc.ErrorInfo. */
function fromSpark(exception, facts, details) {
  const field = (number, ...pieces) => {
    const bytes = Buffer.concat(pieces.map((piece) => Buffer.from(piece)));
    return protobuf.Writer.create()
      .uint32(number * 8 + 2)
      .bytes(bytes)
      .finish();
  };
  const entries = Object.entries(facts).map(([key, value]) => field(3, field(1, key), field(2, value)));
  const info = field(2, field(1, exception), ...entries);
  const metadata = new Metadata();
  metadata.set(
    "grpc-status-details-bin",
    Buffer.from(field(3, field(1, "type.googleapis.com/google.rpc.ErrorInfo"), info)),
  );
  return { code: status.INTERNAL, details, metadata };
}

async function filled() {
  const table = await newTable("delta", ORDERS);
  await table.append(orders(0, 1));
  return table;
}

it.each([
  ["CONFLICT", fromSpark(SPARK, { errorClass: "DELTA_CONCURRENT_APPEND", sqlState: "2D521" }, "Files were added.")],
  ["CONFLICT", fromSpark(`${ICEBERG}.ValidationException`, {}, "Found conflicting files that can contain records")],
  ["TABLE_NOT_FOUND", fromSpark(SPARK, { errorClass: "DELTA_MISSING_DELTA_TABLE", sqlState: "42P01" }, "No table.")],
  ["COMMIT_UNKNOWN", fromSpark(`${ICEBERG}.CommitStateUnknownException`, {}, "The catalog timed out.")],
  ["INVALID_INPUT", fromSpark(SPARK, { errorClass: "CAST_INVALID_INPUT", sqlState: "22018" }, `'${SIGNS}' is no INT.`)],
  ["COMMIT_UNKNOWN", fromSpark("java.io.IOException", {}, `Cannot rename /lake/${SIGNS}`)],
  ["COMMIT_UNKNOWN", { code: status.UNAVAILABLE, details: "upstream reset" }],
  ["STORAGE", { code: status.UNAUTHENTICATED, details: `Bearer ${TOKEN} has expired` }],
])("a failed write is %s, is sent once, and shows no token", async (code, failure) => {
  const { port, calls } = await failingServer(failure);
  const spark = `sc://127.0.0.1:${port}/;token=${encodeURIComponent(TOKEN)};user_id=ada;x-cluster=c1`;
  const lake = await connect({ warehouse: dirname((await filled()).location), spark });
  const error = await lake.sql('DELETE FROM "table"').catch((thrown) => thrown);
  expect(error.code).toBe(code);
  expect(inspect([error, lake], { depth: null, showHidden: true })).not.toContain("s3cr3t");
  const sent = {
    headers: { authorization: `Bearer ${TOKEN}`, "x-cluster": "c1" },
    request: expect.stringContaining("ada"),
  };
  expect(calls).toMatchObject([
    { name: "Config", ...sent },
    { name: "ExecutePlan", ...sent },
  ]);
});

it("a write gives its own commit, and not the compaction that Spark ran after it", async () => {
  const { location } = await filled();
  const { port, calls } = await fakeServer((call) => {
    const [userMetadata] = /varve\.commit-id=[\da-f-]{36}/.exec(calls[0].request);
    for (const [index, operation] of ["DELETE", "OPTIMIZE"].entries()) {
      const commitInfo = { operation, userMetadata, operationMetrics: index ? {} : { numDeletedRows: "1" } };
      const name = `${String(index + 2).padStart(20, "0")}.json`;
      writeFileSync(join(location, "_delta_log", name), JSON.stringify({ commitInfo }));
    }
    call.end();
  });
  const lake = await connect({ warehouse: dirname(location), spark: `sc://127.0.0.1:${port}` });
  expect(await lake.sql('DELETE FROM "table"')).toMatchObject([{ version: 2, rowsDeleted: 1n }]);
});

it("another engine's commit that a restore has undone does not put a write in doubt", async () => {
  const table = await newTable("iceberg", ORDERS);
  for (const id of [0, 1]) await table.append(orders(id, id + 1));
  await table.restore({ version: 1 });
  const metadata = join(table.location, "metadata", "v4.metadata.json");
  writeFileSync(metadata, readFileSync(metadata, "utf8").replaceAll("varve.commit-id", "other"));
  const { port } = await fakeServer((call) => call.end());
  const lake = await connect({ warehouse: dirname(table.location), spark: `sc://127.0.0.1:${port}` });
  expect(await lake.sql('INSERT INTO "table" FROM "table" WHERE false')).toMatchObject([{ committed: false }]);
});

it("TLS is used when asked for, and only with a certificate that is trusted", async () => {
  const [key, certificate] = ["key.pem", "certificate.pem"].map((name) => join(tempFolder(), name));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost".split(" ");
  execFileSync("openssl", [...request, "-keyout", key, "-out", certificate], { stdio: "ignore" });
  const pair = { private_key: readFileSync(key), cert_chain: readFileSync(certificate) };
  const { port, calls } = await failingServer(
    fromSpark(SPARK, { errorClass: "PARSE_SYNTAX_ERROR", sqlState: "42601" }, "Reached."),
    ServerCredentials.createSsl(null, [pair]),
  );
  const args = [
    MAIN,
    "delete",
    (await filled()).location,
    "--where",
    "true",
    "--spark",
    `sc://localhost:${port}/;use_ssl=true`,
  ];
  const stderrWith = async (more) =>
    (await run(process.execPath, args, { env: { ...process.env, VARVE_SPARK_TOKEN: TOKEN, ...more } })).stderr;
  expect(await stderrWith({})).toContain(`The connection to Spark at localhost:${port} failed`);
  expect(calls).toEqual([]);
  expect(await stderrWith({ GRPC_DEFAULT_SSL_ROOTS_FILE_PATH: certificate })).toContain("Spark says: Reached.");
  expect(calls[0].headers.authorization).toBe(`Bearer ${TOKEN}`);
});

it("a token that leaves the machine turns TLS on", () => {
  expect(parseAddress("sc://spark.example/;token=t")).toMatchObject({ authority: "spark.example:15002", secure: true });
  expect(parseAddress("sc://spark.example:1")).toMatchObject({ authority: "spark.example:1", secure: false });
});

it.each([
  [`https://host/;token=${TOKEN}`, "write it as sc://"],
  [`sc://host;token=${TOKEN}`, "write it as sc://"],
  [`sc://host:99999/;token=${TOKEN}`, "the port"],
  [`sc://host/;${TOKEN}`, ";name=value"],
  [`sc://host/;token=${TOKEN}%`, "%25"],
  [`sc://host/;token=${TOKEN}%0a`, "printable ASCII"],
  [`sc://host/;token=${TOKEN};use_ssl=false`, "only over TLS"],
  [`sc://host/;token=${TOKEN};session_id=1`, "session_id"],
])("a wrong address is refused without being quoted: %s", async (spark, reason) => {
  const { code, message } = await connect({ spark }).catch((error) => error);
  expect([code, message]).toEqual(["INVALID_INPUT", expect.stringContaining(reason)]);
  expect(message).not.toContain("s3cr3t");
});
