import { toUtf8 } from "../../src/util/bytes.js";
import { transact } from "./calls.js";
import { Machine } from "./machine.js";
import { boundOf, withinBound } from "./checks/progress.js";
import { handleOn } from "./world.js";

const [HOT, QUIET] = [0, 1];
const YEAR = 365 * 86_400_000;

/** All of them read the hot key and write to it, so each defeats every other. */
const STARVING = {
  overwrite: (tx, row) => tx.overwrite([HOT], row(HOT)),
  update: (tx, row) => tx.update([HOT], () => true, row(HOT)),
  readThenAppend: (tx, row) => tx.read([HOT]).then(() => tx.append(row(HOT))),
};

/** What strikes the first writer, when it first runs its work with a ticket. */
const MISHAPS = {
  dies: (_world, machine) => void (machine.crashed = true),
  async hangs(world, machine) {
    machine.hangs = true;
    await machine.environment.sleep(2 * boundOf(world));
  },
  "loses its ticket": ({ store, tickets }, machine) => store.delete(tickets.of(machine)),
  "garbles its ticket": ({ store, tickets }, machine) => store.put(tickets.of(machine), toUtf8('{"cla')),
};

/** Starts the writers of plans/contention.ts. The rival stops only when no writer is left to starve. Gives their handles. */
export function startContention(world) {
  const { random, scheduler, plan } = world;
  const { writers, latency, mishap, pauseMs, sharesHandle, bystander } = plan.contention;
  const open = (name, link?) => {
    const skew = mishap === "wrong clock" ? random.pick([-YEAR, 0, 60_000, YEAR]) : 0;
    return handleOn(world, new Machine(world, name, { ...link, skew }));
  };
  const handles = Array.from({ length: writers }, (_, index) => open(`writer ${index}`, { latency }));
  const waiting = new Set(handles.map(({ machine }) => machine));
  const isNeeded = () => [...waiting].some((machine) => !machine.crashed && !machine.hangs);

  handles.forEach((handle, index) => {
    const start = () => starve(world, handle, index === 0 && mishap).then(() => waiting.delete(handle.machine));
    scheduler.after(random.fraction() * 1500, () => void start());
  });
  const rival = sharesHandle ? handles[0] : open("rival");
  const name = plan.contention.kind === "races" ? "append" : random.pick(["append", "overwrite"]);
  const work = name === "append" ? (tx) => tx.append(world.row(HOT)) : (tx) => STARVING.overwrite(tx, world.row);
  void repeat(world, rival, { name: `rival's ${name}`, work, pauseMs, isNeeded });
  if (bystander) {
    const work = (tx) => tx.append(world.row(QUIET));
    void repeat(world, open("bystander"), { name: "bystander's append", work, pauseMs: 1500, isNeeded });
  }
  return [...new Set([...handles, rival])];
}

async function starve(world, handle, mishap) {
  const { random, plan, tickets, row } = world;
  const { machine } = handle;
  const name = plan.contention.kind === "races" ? "append" : random.pick(Object.keys(STARVING));
  const work = async (tx) => {
    await (name === "append" ? tx.append(row(HOT)) : STARVING[name](tx, row));
    if (MISHAPS[mishap] && tickets.of(machine)) {
      const strike = MISHAPS[mishap];
      world.note(`the holder of a ticket ${mishap}`, `a holder ${mishap}`);
      mishap = undefined;
      await strike(world, machine);
    }
    await machine.environment.sleep(plan.contention.workMs);
  };
  await withinBound(world, machine, () => transact(world, handle, `slow ${name}`, work));
}

/** It writes once more when it is no longer needed, and so meets the ticket of a writer that has died or hangs. */
async function repeat(world, handle, { name, work, pauseMs, isNeeded }) {
  for (let isLast = false; !isLast;) {
    isLast = !isNeeded();
    await withinBound(world, handle.machine, () => transact(world, handle, name, work));
    await handle.machine.environment.sleep(pauseMs * (0.5 + world.random.fraction() / 2));
  }
}
