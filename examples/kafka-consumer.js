// Keeps a table equal to a Kafka topic, and applies each message exactly once, however often it is killed.
//
//   npm install @platformatic/kafka@1
//   node kafka-consumer.js BROKER TOPIC TABLE [delta|iceberg]
//
// A message's key is an account's id. Its value is JSON, such as {"owner":"Ada","balance":"5.00"}, or nothing, which
// deletes the account. The offsets go into the same commits as the rows, so Kafka's group never stores any.
import { randomUUID } from "node:crypto";
import { addAbortSignal } from "node:stream";
import { Consumer, stringDeserializers } from "@platformatic/kafka";
import { createTable } from "varve";

const [broker, topic, location, format = "delta"] = process.argv.slice(2);
const accounts = await createTable(location, {
  format,
  schema: { id: "string not null", owner: "string", balance: "decimal(12,2)" },
  mergeOnRead: true,
  ifNotExists: true,
});

// Each partition is a source, such as "accounts/3". One that the table has not seen yet is read from its start.
const last = await accounts.offsets();
const offsets = Object.entries(last)
  .filter(([source]) => source.startsWith(`${topic}/`))
  .map(([source, offset]) => ({ topic, partition: Number(source.split("/")[1]), offset: offset + 1n }));
const writer = accounts.writer({ key: ["id"] });

// In a group of its own, the consumer gets every partition at once, and need not wait for a dead member to time out.
const consumer = new Consumer({
  bootstrapBrokers: [broker],
  clientId: "varve",
  groupId: randomUUID(),
  deserializers: stringDeserializers,
  autocommit: false,
});
const messages = await consumer.consume({ topics: [topic], mode: "manual", offsets, fallbackMode: "earliest" });

const stop = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort());

try {
  for await (const { key: id, value, partition, offset } of addAbortSignal(stop.signal, messages)) {
    const change = value ? { upsert: { ...JSON.parse(value), id } } : { delete: { id } };
    const source = `${topic}/${partition}`;
    const span = { from: { [source]: last[source] }, offsets: { [source]: offset } };
    last[source] = offset;
    await writer.ready();
    // Messages share commits, because none is awaited. If one fails, the table refuses the rest of its partition.
    writer.apply([change], span).catch((error) => messages.destroy(error));
  }
} catch (error) {
  if (error.name !== "AbortError") throw error;
} finally {
  await writer.close();
  await consumer.close(true);
}
