// MinIO, the faulty proxy in front of it, Postgres, and the Python process of delta-rs and PyIceberg.
import { fileURLToPath } from "node:url";
import { paginateListObjectsV2, S3Client } from "@aws-sdk/client-s3";
import { runnerImport } from "vite";
import { randomOf } from "./workload.js";

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));
/** Node 20 cannot import the other tests' TypeScript by itself. */
const importSupport = async (name) => (await runnerImport(pathOf(name))).module;

process.env.AWS_EC2_METADATA_DISABLED = "true";
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

const FAULTS = {
  "lost reply": "drop",
  "cut reply": "cut",
  reset: "reset",
  500: { status: 500 },
  503: { status: 503 },
  "503 after landing": { status: 503, forward: true },
  delay: { delay: 700 },
};
const FAULTY_PERCENT = { commits: 10, others: 1 };

/** Adds to `cleanups` a function that stops each server. */
export async function startServers(seed, cleanups) {
  const { startMinio } = await importSupport("../stores/support/minio.ts");
  const { startPostgres, postgresRows } = await importSupport("../stores/support/postgres.ts");
  const { startProxy } = await importSupport("../stores/support/proxy.ts");
  const { pythonEnvironment, PythonPeer } = await importSupport("../support/python.ts");

  const python = pythonEnvironment("interop", pathOf("../interop/requirements.txt"));
  const peer = new PythonPeer(python, pathOf("peers.py"));
  cleanups.push(() => peer.close());
  const postgres = await startPostgres();
  cleanups.push(postgres.stop);
  const minio = await startMinio();
  cleanups.push(minio.stop);
  const { s3 } = minio.storage;
  const proxy = await startProxy(s3.endpoint);
  cleanups.push(proxy.close);

  const client = new S3Client({ ...s3, forcePathStyle: true });
  return {
    addresses: {
      directS3: s3,
      faultyS3: { ...s3, endpoint: proxy.url },
      catalogUri: await postgres.newDatabase(),
      sourceUri: await postgres.newDatabase(),
    },
    faults: injectFaults(proxy, randomOf(seed, "faults")),
    peer,
    postgresRows,
    async keysUnder(path) {
      const keys = [];
      for await (const page of paginateListObjectsV2({ client }, { Bucket: "lake", Prefix: `${path}/` }))
        keys.push(...(page.Contents ?? []).map(({ Key }) => Key));
      return keys;
    },
  };
}

/** Gives the counts of the faults by name, which it keeps up to date. */
function injectFaults(proxy, random) {
  const names = Object.keys(FAULTS);
  const counts = Object.fromEntries(names.map((name) => [name, 0]));
  proxy.fault = ({ method, url }) => {
    // The proxy would keep a record of every request.
    proxy.requests.length = 0;
    const isCommit = method === "PUT" && /(\d|\.metadata)\.json/.test(url);
    if (random(100) >= FAULTY_PERCENT[isCommit ? "commits" : "others"]) return undefined;
    const name = names[random(names.length)];
    counts[name]++;
    return FAULTS[name];
  };
  return counts;
}
