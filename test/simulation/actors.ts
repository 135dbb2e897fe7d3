import { recordRestore } from "../../src/table/maintenance/restore.js";
import { record, transact } from "./calls.js";
import { compact } from "./compaction.js";
import { writeChecksum } from "./checks/damage.js";
import { Machine } from "./machine.js";
import { IDLE, UPKEEP } from "./upkeep.js";
import { loadIfThere } from "./checks/witness.js";
import { FOREIGN, NAMED_ONLY, TRANSACTIONS } from "./workload.js";
import { handleOn } from "./world.js";

/** The simulated milliseconds within which everyone starts. */
const SPAN = 150;

/** Starts the writers, readers, other engines and cleaners of an ordinary schedule. Gives their handles. */
export function startActors(world) {
  const { random, scheduler, plan } = world;
  const sometime = (count, action) => {
    for (let index = 0; index < count; index++) scheduler.after(random.fraction() * SPAN, action);
  };
  // There are more writers and readers than handles, so some share one.
  const handles = Array.from({ length: plan.machines }, (_, index) =>
    handleOn(world, new Machine(world, `machine ${index}`)),
  );
  sometime(plan.writers, () => void write(world, random.pick(handles)));
  sometime(plan.firstRows ? plan.compactions : 0, () => void compact(world, random.pick(handles)));
  sometime(plan.readers, () => void read(world, random.pick(handles)));
  sometime(plan.foreignSteps, () => intrude(world, random.pick(plan.foreign)));
  sometime(plan.upkeep, () => void cleanUp(world, random.pick(handles)));
  sometime(plan.restores, () => void restore(world, random.pick(handles)));
  if (plan.maintain?.writesLater) scheduler.after(IDLE, () => void write(world, random.pick(handles)));
  return handles;
}

export async function createTable(world) {
  const machine = { store: world.store, environment: world.environment, faults: 0 };
  const handle = handleOn(world, machine, {});
  await transact(world, handle, "create", (tx) => tx.append(...world.plan.firstRows.map(world.row)));
  await world.witness.look();
  if (!world.plan.upkeep && !world.plan.maintain) return;
  // A past, which leaves old files that only some versions need.
  for (const name of ["deleteHalf", world.random.pick(["overwrite", "optimize"])]) {
    const work = TRANSACTIONS[name](world.random);
    await transact(world, handle, name, (tx) => work(tx, world.row));
    await world.witness.look();
  }
  if (world.plan.maintain) {
    await transact(world, handle, "append small files", async (tx) => {
      for (let files = 0; files < world.plan.maintain.smallFiles; files++) await tx.append(world.row(0));
    });
    await world.witness.look();
  }
  world.scheduler.now += IDLE;
}

async function cleanUp(world, { machine, format }) {
  const context = { format, store: machine.store, environment: machine.environment };
  for (const [name, task] of Object.entries(UPKEEP)) {
    await machine.environment.sleep(world.random.fraction() * world.random.pick([0, 300]));
    machine.cleanup = name;
    await record(world, machine, name, () => task(context, world, world.sabotage[name]));
    machine.cleanup = undefined;
  }
}

async function write(world, handle) {
  const { random, plan } = world;
  do {
    const name = random.pick(plan.transactions);
    const work = (TRANSACTIONS[name] ?? NAMED_ONLY[name])(random);
    await transact(world, handle, name, async (tx) => {
      // A table with no rows has no first version in Iceberg's history.
      await (tx.transaction.base.version < 0 && name !== "load" ? tx.append(world.row(0)) : work(tx, world.row));
      await handle.machine.environment.sleep(random.fraction() * random.pick([0, 50, 300]));
    });
  } while (random.chance(plan.writesAgain ?? 0.15));
}

/** Goes back to a version whose files are old enough to be vacuumed. */
function restore(world, handle) {
  const { format, machine } = handle;
  const { version, rows } = world.random.pick(world.witness.versions.slice(0, 2));
  const work = async (tx) => {
    const target = await format.load({ version });
    Object.assign(tx.log, { deleted: await tx.read(), inserted: rows });
    if ((await recordRestore({ format, store: machine.store }, tx.transaction, target, {})) > 0)
      world.seen.add("restoring");
  };
  return transact(world, handle, "restore", work, ["serializable"]);
}

function read(world, { machine, format }) {
  return record(world, machine, "read", async (runs) => {
    const state = await loadIfThere(format);
    const reads = [];
    runs.push({ base: state ? world.witness.numberOf(state) : -1, reads });
    for (let scans = state ? 2 : 0; scans > 0; scans--) {
      await machine.environment.sleep(world.random.fraction() * 100);
      reads.push({ matches: () => true, rows: await world.rows.of(state), gone: [] });
    }
    return {};
  });
}

async function intrude(world, name) {
  if (world.witness.version === undefined) return;
  world.note(`another engine: ${name}`, name);
  await world.witness.look(await FOREIGN[name](world));
  if (world.format === "delta") await writeChecksum(world);
}
