import { BlobServiceClient, StorageSharedKeyCredential } from "@azure/storage-blob";
import { npmProgram } from "../../support/npm.js";
import { freePort, startServer } from "./processes.js";

/** Installs Azurite from npm and starts it on loopback, with one empty container. `container` is the SDK's client. */
export async function startAzurite() {
  const azurite = npmProgram("azurite", "3.35.0", "azurite-blob");
  const port = await freePort();
  const [accountName, accountKey] = ["varvetest", btoa("varve-test-secret")];
  const endpoint = `http://127.0.0.1:${port}/${accountName}`;
  const flags = ["--silent", "--disableTelemetry", "--skipApiVersionCheck", "--inMemoryPersistence"];
  const { stop } = await startServer(azurite, () => ["--blobHost", "127.0.0.1", "--blobPort", `${port}`, ...flags], {
    readyAt: endpoint,
    env: { AZURITE_ACCOUNTS: `${accountName}:${accountKey}` },
  });
  const client = new BlobServiceClient(endpoint, new StorageSharedKeyCredential(accountName, accountKey));
  const { containerClient: container } = await client.createContainer("lake");
  const root = `abfss://lake@${accountName}.dfs.core.windows.net`;
  return { root, storage: { azure: { endpoint, accountName, accountKey } }, pageSize: 30, container, stop };
}
