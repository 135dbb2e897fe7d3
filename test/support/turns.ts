import { setTimeout } from "node:timers/promises";
import { onTestFinished, vi } from "vitest";

export const ticketsOf = ({ context }) => context.store.list(`${context.format.root}/_varve/turns`);

export const untilTicket = (table) =>
  vi.waitUntil(async () => (await ticketsOf(table)).length > 0, { timeout: 60_000, interval: 5 });

/**
 * Runs a write through `table` that cannot finish without a turn. Between its work and its commit, the rival appends a
 * row with an id from 100 up, unless it is giving way. Gives the write's result, and the rival's rows with their versions.
 */
export async function starved(table, rival, write) {
  const { format } = table.context;
  const prepare = format.prepare.bind(format);
  const appends = [];
  const spy = vi.spyOn(format, "prepare").mockImplementation(async (...args) => {
    const id = 100 + appends.length;
    appends.push(rival.append([{ id }]).then(({ version }) => ({ id, version })));
    const hasTurn = (await ticketsOf(table)).length > 0;
    await (hasTurn ? Promise.race([appends.at(-1), setTimeout(500)]) : appends.at(-1));
    return prepare(...args);
  });
  onTestFinished(() => spy.mockRestore());
  const result = await write();
  spy.mockRestore();
  return { result, appended: await Promise.all(appends) };
}
