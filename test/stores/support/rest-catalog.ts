import { fileURLToPath } from "node:url";
import { mavenClasspath, QUICK_JVM } from "../../support/java.js";
import { startMinio } from "./minio.js";
import { freePort, startServer } from "./processes.js";

const beside = (name) => new URL(`catalog/${name}`, import.meta.url);

/** Starts Apache Iceberg's own catalog code on loopback, with these catalog properties. */
export async function startCatalog(properties) {
  const port = await freePort();
  const uri = `http://127.0.0.1:${port}`;
  const jvm = [...QUICK_JVM, "-Xmx384m", "--class-path", mavenClasspath(beside("pom.xml"))];
  const settings = Object.entries(properties).map((pair) => pair.join("="));
  const args = [...jvm, fileURLToPath(beside("CatalogServer.java")), String(port), ...settings];
  const { stop } = await startServer("java", () => args, { readyAt: `${uri}/v1/config` });
  return { uri, stop };
}

/** A catalog with its warehouse on MinIO. It vends the endpoint and the keys, so a client needs only `uri`. */
export async function startCatalogOnMinio() {
  const minio = await startMinio();
  const { endpoint, region, credentials } = minio.storage.s3;
  try {
    const { uri, stop } = await startCatalog({
      warehouse: `${minio.root}/warehouse`,
      "client.region": region,
      "s3.endpoint": endpoint,
      "s3.path-style-access": true,
      "s3.access-key-id": credentials.accessKeyId,
      "s3.secret-access-key": credentials.secretAccessKey,
    });
    return { uri, minio, stop: () => Promise.all([stop(), minio.stop()]) };
  } catch (error) {
    await minio.stop();
    throw error;
  }
}
