import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

/** The tickets that a table has in a folder of `_varve` at this moment, as pairs of path and content. */
function ticketsIn({ location }, folder) {
  return readdirSync(location, { recursive: true })
    .filter((path) => path.startsWith(`_varve/${folder}/`) && path.endsWith(".json"))
    .map((path) => [join(location, path), readFileSync(join(location, path))]);
}

/**
 * Leaves the ticket of a turn and of a lease, as a killed process would. No row changes. The table needs a column
 * `text`, and `rival` is another handle of it.
 */
export async function leaveTickets(table, rival) {
  let [turns, leases] = [[], []];
  const rewrite = { set: { text: null }, where: "id = -1" };
  await table.append([{ id: -1 }]);
  await table.transaction(async (tx) => {
    await tx.delete({ where: "id = -1" });
    turns = ticketsIn(table, "turns");
    // A write asks for a turn once it has been losing for a second.
    if (turns.length === 0) await Promise.all([rival.update(rewrite), setTimeout(1100)]);
  });
  const onProgress = () => void (leases = leases.length > 0 ? leases : ticketsIn(table, "leases"));
  await table.maintain({ maxVersions: 2, onProgress });
  if (leases.length === 0) throw new Error("Maintenance took no lease.");
  for (const [path, content] of [...turns, ...leases]) writeFileSync(path, content);
}
