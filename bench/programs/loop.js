// What it costs Node just to make the objects of a scan or a load, with nothing to read or write.
import { answerOf, events, serve, tally, timed } from "./program.js";

const NOTE = Buffer.alloc(22, "n");

function orders(count) {
  const rows = [];
  for (let id = 0; id < count; id++) {
    rows.push({
      id: BigInt(id),
      customer_id: BigInt(id % 100_000),
      status: "paid",
      amount: `${id % 10_000}.50`,
      note: NOTE.toString(),
      day: "2024-01-01",
      placed_at: new Date(1.7e12 + id),
    });
  }
  return rows;
}

await serve({
  load() {},
  async stream({ count }) {
    // Each object is kept for a while, or the compiler would not make it at all.
    const recent = new Array(2048);
    await timed(() => {
      for (const event of events(count)) recent[event.id % recent.length] = event;
    });
    return answerOf([[Math.max(...recent.map(({ id }) => id)) + 1]]);
  },
  objectsOut: async ({ rows }) => tally(await timed(() => orders(rows))),
});
