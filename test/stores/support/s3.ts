import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { tempFolder } from "../../support/tables.js";
import { startMinio } from "./minio.js";
import { startProxy } from "./proxy.js";

/** One MinIO for a file's tests. Each test calls the result for a new location, a proxy and a cache of its own. */
export function useS3() {
  let minio;
  beforeAll(async () => (minio = await startMinio()) && undefined);
  afterAll(() => minio?.stop());
  return async (options = {}) => {
    const proxy = await startProxy(minio.storage.s3.endpoint);
    onTestFinished(() => proxy.close());
    const cache = { folder: tempFolder(), ...options.cache };
    return {
      location: `${minio.root}/${randomUUID()}`,
      proxy,
      /** Through the proxy. */
      storage: { ...options, s3: { ...minio.storage.s3, endpoint: proxy.url }, cache },
      direct: { ...minio.storage, cache: { folder: tempFolder() } },
    };
  };
}

/** A `fault` function that spoils the first `times` requests that pass the test. */
export function spoil(test, fault, times = 1) {
  return (request) => (test(request) && times-- > 0 ? fault : undefined);
}

export const isCommit = ({ method, url }) => method === "PUT" && /\d(\.metadata)?\.json/.test(url);

export const s3Error = (status, code, message = "") => ({
  status,
  body: `<Error><Code>${code}</Code><Message>${message}</Message></Error>`,
});
