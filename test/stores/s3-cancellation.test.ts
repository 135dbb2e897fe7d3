import { ListMultipartUploadsCommand, ListObjectsV2Command, S3Client } from "@aws-sdk/client-s3";
import { describe, expect, it, onTestFinished } from "vitest";
import { connect, createRuntime, createTable, openTable } from "../../src/index.js";
import { FORMATS, idsOf, ORDERS, orders, range } from "../support/tables.js";
import { useS3 } from "./support/s3.js";

const newPlace = useS3();

/** A runtime that passes each request's event to the listener. */
function watching(listener) {
  const runtime = createRuntime({ onEvent: (event) => event.type === "request" && listener(event) });
  onTestFinished(() => runtime.close());
  return runtime;
}

describe.each(FORMATS)("%s on S3", (format) => {
  it("an abort during a large upload leaves neither a file nor its parts", async () => {
    const { location, direct } = await newPlace();
    const controller = new AbortController();
    const runtime = watching(({ bytesSent }) => bytesSent > 2 ** 22 && controller.abort());
    const storage = { ...direct, concurrency: 2 };
    const table = await createTable(location, { format, schema: "note string", storage, runtime });
    const client = new S3Client({ ...direct.s3, forcePathStyle: true });
    onTestFinished(() => client.destroy());
    const keys = async () =>
      (await client.send(new ListObjectsV2Command({ Bucket: "lake" }))).Contents.map(({ Key }) => Key);
    const before = await keys();

    const rows = (await connect({ runtime })).sql("SELECT sha256(range::VARCHAR) AS note FROM range(600000)");
    const failure = await table.append(rows, { signal: controller.signal }).catch((error) => error);
    expect(failure).toBe(controller.signal.reason);
    expect(await keys()).toEqual(before);
    expect((await client.send(new ListMultipartUploadsCommand({ Bucket: "lake" }))).Uploads ?? []).toEqual([]);
  });

  it("on one handle, a call's signal fails no other call, and its reason means no commit", async () => {
    const { location, direct: storage } = await newPlace();
    const rival = await createTable(location, { format, schema: ORDERS, storage });
    const committed = [];
    for (const round of range(0, 6)) {
      await rival.append(orders(round, round + 1));
      const controller = new AbortController();
      const { signal } = controller;
      let requestsLeft = Infinity;
      // A new runtime has to probe the server, and a new handle has nothing cached.
      const runtime = watching(() => --requestsLeft <= 0 && controller.abort());
      const table = await openTable(location, { storage, runtime });
      await rival.append(orders(100 + round, 101 + round));
      committed.push(round, 100 + round, 300 + round);
      requestsLeft = round * 5;
      const ifAborted = (error) => void expect(error).toBe(signal.reason);
      const [written] = await Promise.all([
        table.append(orders(200 + round, 201 + round), { signal }).catch(ifAborted),
        table.scan({ signal }).toArray().catch(ifAborted),
        table.history({ signal }).catch(ifAborted),
        table.append(orders(300 + round, 301 + round)),
        table.scan().toArray(),
        table.history(),
      ]);
      if (written) committed.push(200 + round);
    }
    expect(await idsOf(rival)).toEqual(committed.sort((a, b) => a - b));
  });
});
