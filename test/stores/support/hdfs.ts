import { once } from "node:events";
import { request } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { mavenClasspath, QUICK_JVM } from "../../support/java.js";
import { freePort, startServer } from "./processes.js";

/** Small enough that ordinary tests meet several pages, and several blocks. */
const SETTINGS = { "dfs.ls.limit": 25, "dfs.blocksize": 4 * 2 ** 20, "dfs.datanode.hostname": "127.0.0.1" };

/**
 * Installs Hadoop's mini cluster from Maven Central and starts a name node and a data node on loopback, with one empty
 * folder of the user `varve`. `webhdfs(method, path, query)` sends a request of the test's own, as the superuser.
 */
export async function startHdfs() {
  const classpath = mavenClasspath(new URL("hadoop/pom.xml", import.meta.url));
  const [http, rpc] = [await freePort(), await freePort()];
  const endpoint = `http://127.0.0.1:${http}`;
  const args = (folder) => [
    ...[...QUICK_JVM, "-Xmx512m", `-Djava.io.tmpdir=${folder}`, "-cp", classpath],
    ...["org.apache.hadoop.test.MiniDFSClusterManager", "-format", "-httpport", `${http}`, "-nnport", `${rpc}`],
    ...Object.entries(SETTINGS).flatMap(([name, value]) => ["-D", `${name}=${value}`]),
  ];
  const { stop } = await startServer("java", args, { readyAt: endpoint, env: { HADOOP_USER_NAME: "hdfs" } });

  function webhdfs(method, path, query, body?) {
    const url = `${endpoint}/webhdfs/v1${path.split("/").map(encodeURIComponent).join("/")}`;
    return follow(method, `${url}?${new URLSearchParams({ "user.name": "hdfs", ...query })}`, body);
  }

  // The name node answers before the data node has joined it.
  for (const deadline = Date.now() + 60_000; ; await sleep(200)) {
    try {
      await webhdfs("PUT", "/ready", { op: "CREATE", overwrite: true }, "ready");
      break;
    } catch (error) {
      if (Date.now() < deadline) continue;
      await stop();
      throw error;
    }
  }
  await webhdfs("PUT", "/lake", { op: "MKDIRS" });
  await webhdfs("PUT", "/lake", { op: "SETOWNER", owner: "varve" });
  return {
    root: `hdfs://127.0.0.1:${rpc}/lake`,
    storage: { hdfs: { endpoint, user: "varve" } },
    pageSize: 30,
    webhdfs,
    stop,
  };
}

/** `fetch` will not do: it fails on the "100 Continue" that a data node sends unasked. */
async function follow(method, url, body) {
  const [reply] = await once(request(url, { method }).end(body), "response");
  const bytes = await buffer(reply);
  if (reply.statusCode >= 400) throw new Error(`${method} ${url}: ${bytes}`);
  return reply.statusCode === 307 ? follow(method, reply.headers.location, body) : bytes;
}
