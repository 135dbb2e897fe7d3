import { setTimeout } from "node:timers/promises";
import { expect, it } from "vitest";
import { openTable } from "../../src/index.js";
import { idsOf, newTable, ORDERS, orders, range } from "../support/tables.js";
import { ticketsOf } from "../support/turns.js";
import { parquetOf, usePeers } from "./peers.js";

const peers = usePeers();

it("delta-rs writes and vacuums beside the holder of a turn, and nothing is lost", async () => {
  const table = await newTable("delta", ORDERS);
  const { location } = table;
  await table.append(orders(0, 1));
  const [rival, file] = [await openTable(location), await parquetOf("delta", ORDERS, orders(2, 3))];
  await peers.read(table);
  const seen = [];
  await table.transaction(async (tx) => {
    const count = await tx.scan().count();
    const tickets = await ticketsOf(table);
    seen.push([count, tickets.length > 0]);
    if (count === 1) await Promise.all([rival.append(orders(1, 2)), setTimeout(1000)]);
    if (count === 2) {
      await peers.call("delta_write", { location, file });
      expect(await peers.call("delta_vacuum", { location })).toEqual([]);
    }
    await tx.append(orders(count, count + 1));
  });
  expect(seen.slice(0, 2)).toEqual([
    [1, false],
    [2, true],
  ]);
  expect([seen.length, await idsOf(table)]).toEqual([3, range(0, 4)]);
  expect((await peers.read(table)).map(({ id }) => id)).toEqual(range(0, 4));
});
