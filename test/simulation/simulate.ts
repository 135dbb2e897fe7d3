// Loaded up front: a first import waits for the disk, which no scheduler owns.
import "hyparquet-writer";
import "../../src/formats/delta/checkpoint/checkpoint-rows.js";
import "../../src/formats/delta/commit/checkpoint-writer.js";
import { setFlagsFromString } from "node:v8";
import { roaringLibraryInitialize } from "roaring-wasm/browser";
import { cancellable } from "../../src/storage/cancellation.js";
import { MemoryStore } from "../../src/storage/memory-store.js";
import { Committer } from "../../src/transaction/committer.js";
import { otherEngine, FACTORIES } from "../transaction/other-engine.js";
import { draftOf, ROOT, Rows } from "../transaction/rows.js";
import { check } from "./checker.js";
import { checkLossStops, writeChecksum } from "./damage.js";
import { checkEvents } from "./events.js";
import { Machine } from "./machine.js";
import { Races } from "./races.js";
import { Scheduler, seeded } from "./scheduler.js";
import { IDLE, UPKEEP } from "./upkeep.js";
import { epochOf, loadIfThere, Witness } from "./witness.js";
import { FOREIGN, planOf, TRANSACTIONS } from "./workload.js";

await roaringLibraryInitialize();

// No code here is hot enough to repay inlining, and compiling it takes a fifth of all the time.
setFlagsFromString("--no-turbo-inlining");

/** The simulated milliseconds within which everyone starts. */
const SPAN = 150;

export const formatOf = (seed) => (seed % 2 === 0 ? "delta" : "iceberg");

/**
 * Runs the schedule of one seed through the real commit code, and checks it. `sabotage` may weaken the code under
 * test, with other `rules` or a `weaken` that alters each handle's format, or a `weakenRun` that alters each
 * transaction. It may give other options to `vacuum`, and may fix parts of the `plan`.
 */
export async function simulate(seed, sabotage = {}) {
  const world = newWorld(seed, sabotage.plan);
  const { random, scheduler, plan } = world;
  const handleOn = (machine) => {
    const format = world.open(machine);
    sabotage.weaken?.(format);
    return {
      machine,
      format,
      committer: new Committer(format, contextOf(world, machine), sabotage.rules),
      weakenRun: sabotage.weakenRun,
    };
  };
  const sometime = (count, action) => {
    for (let index = 0; index < count; index++) scheduler.after(random.fraction() * SPAN, action);
  };

  try {
    if (plan.firstRows) await createTable(world);
    // There are more writers and readers than handles, so some share one.
    const handles = Array.from({ length: plan.machines }, (_, index) =>
      handleOn(new Machine(world, `machine ${index}`)),
    );
    sometime(plan.writers, () => void write(world, random.pick(handles)));
    sometime(plan.readers, () => void read(world, random.pick(handles)));
    sometime(plan.foreignSteps, () => intrude(world, random.pick(plan.foreign)));
    sometime(plan.upkeep, () => void cleanUp(world, random.pick(handles), sabotage));
    await scheduler.run();
    await check(world);
    checkEvents(world);
    // Not after every schedule, as it takes a tenth of their time.
    if (seed % 10 < 2) await checkLossStops(world, handles);
  } catch (failure) {
    return { ...world, failure };
  }
  return world;
}

function newWorld(seed, fixed) {
  const [format, random, scheduler] = [formatOf(seed), seeded(seed), new Scheduler()];
  const now = () => 1_700_000_000_000 + scheduler.now;
  const store = new MemoryStore(now);
  const rows = new Rows(store);
  const environment = {
    ...{ now, elapsed: () => scheduler.now },
    ...{ random: random.fraction, uuid: random.uuid, randomId: random.id },
  };
  const open = (context = { store, environment }) => FACTORIES[format].at(ROOT, context);
  const [trace, seen] = [[], new Set()];
  /** `kind` goes to show that the schedules reach what they are meant to. */
  const note = (text, kind?) => {
    trace.push(`${scheduler.now.toFixed(2)} ${text}`);
    if (kind) seen.add(kind);
  };
  let tags = 0;
  return {
    ...{ format, random, scheduler, rows, store, environment, open, trace, seen },
    /** Commits take fewer requests where those are dear, and so other steps. */
    service: seed % 6 >= 4 ? "s3" : seed % 12 < 2 ? "azure" : "disk",
    plan: planOf(random, format, fixed),
    witness: new Witness(open, rows, now),
    other: otherEngine(format, { store, environment }, rows),
    /** Every call that a user made, with its outcome. */
    calls: [],
    events: [],
    /** The files that a vacuum set out to delete. */
    vacuumed: new Set(),
    row: (key) => `${key}:${tags++}`,
    note,
    races: new Races(store, note),
  };
}

function contextOf(world, { store, environment }) {
  return { store, environment, emit: (event) => world.events.push(event) };
}

async function createTable(world) {
  const format = world.open();
  const machine = { store: world.store, environment: world.environment, faults: 0 };
  const handle = { machine, format, committer: new Committer(format, contextOf(world, machine)) };
  await transact(world, handle, "create", (tx) => tx.append(...world.plan.firstRows.map(world.row)));
  await world.witness.look();
  if (!world.plan.upkeep) return;
  // A past, which leaves old files that only some versions need.
  for (const name of ["deleteHalf", world.random.pick(["overwrite", "optimize"])]) {
    const work = TRANSACTIONS[name](world.random);
    await transact(world, handle, name, (tx) => work(tx, world.row));
    await world.witness.look();
  }
  world.scheduler.now += IDLE;
}

async function cleanUp(world, { machine, format }, sabotage) {
  const context = { format, store: machine.store, environment: machine.environment };
  for (const [name, task] of Object.entries(UPKEEP)) {
    await machine.environment.sleep(world.random.fraction() * world.random.pick([0, 300]));
    machine.cleanup = name;
    await record(world, machine, name, () => task(context, world, sabotage[name]));
    machine.cleanup = undefined;
  }
}

async function write(world, handle) {
  const { random, plan } = world;
  do {
    const name = random.pick(plan.transactions);
    const work = TRANSACTIONS[name](random);
    await transact(world, handle, name, async (tx) => {
      // A table with no rows has no first version in Iceberg's history.
      await (tx.transaction.base.version < 0 && name !== "load" ? tx.append(world.row(0)) : work(tx, world.row));
      await handle.machine.environment.sleep(random.fraction() * random.pick([0, 50, 300]));
    });
  } while (random.chance(0.15));
}

function transact(world, { machine, format, committer, weakenRun }, name, work) {
  const { random, plan } = world;
  const isolation = random.pick(plan.levels);
  const start = async () => (await loadIfThere(format)) ?? draftOf(format, plan.table);
  const signal = plan.aborts && machine instanceof Machine ? abortSometime(world) : undefined;
  return record(world, machine, `${name} (${isolation})`, (runs) =>
    cancellable(signal, () =>
      committer.run(
        async (transaction) => {
          weakenRun?.(transaction);
          const tx = world.rows.statements(transaction, machine.store, format);
          const run = Object.assign(tx.log, {
            isolation,
            rebases: watchRebases(world, transaction),
            base: transaction.base.version,
            epoch: epochOf(transaction.base),
          });
          runs.push(run);
          // The id of a run that fails is told to no one.
          const toChange = transaction.toChange.bind(transaction);
          transaction.toChange = (id, level) => toChange((run.id = id), level);
          await work(tx);
        },
        { isolation, retry: plan.retry, start, deletedRowsOf: world.rows.allDeleted, signal },
      ),
    ).then((result) => (signal?.aborted && result.change && world.seen.add("committed after its signal"), result)),
  );
}

function abortSometime({ random, scheduler, note }) {
  const controller = new AbortController();
  scheduler.after(random.fraction() * random.pick([20, 200, 1000]), () => {
    note("a signal aborts");
    controller.abort(Object.assign(new Error("aborted"), { code: "ABORTED" }));
  });
  return controller.signal;
}

/** Gives a list that fills with the kinds of row-level rebase that the run goes through. */
function watchRebases({ note, plan }, transaction) {
  const kinds = [];
  const [rebase, toChange] = [transaction.rebase.bind(transaction), transaction.toChange.bind(transaction)];
  transaction.rebase = (onto) => {
    const before = toChange("", "serializable");
    const own = (file) => before.withDeletes.find((it) => it.file.location === file.location);
    note(`rows are rebased from ${transaction.base.version} onto ${onto.base.version}`);
    kinds.push(kinds.length > 0 ? "rebased twice" : "rebased");
    if (onto.withDeletes.some(({ file, allDeleted }) => allDeleted.count > own(file).allDeleted.count))
      kinds.push(`joined ${plan.masks}`);
    if (onto.removed.some(own)) kinds.push("emptied a file together");
    rebase(onto);
  };
  return kinds;
}

function read(world, { machine, format }) {
  return record(world, machine, "read", async (runs) => {
    const state = await loadIfThere(format);
    const reads = [];
    runs.push({ base: state?.version ?? -1, reads });
    for (let scans = state ? 2 : 0; scans > 0; scans--) {
      await machine.environment.sleep(world.random.fraction() * 100);
      reads.push({ matches: () => true, rows: await world.rows.of(state), gone: [] });
    }
    return {};
  });
}

async function record(world, machine, name, action) {
  const call = { name: `call ${world.calls.length}, ${name}`, machine, runs: [], floor: world.witness.version ?? -1 };
  world.calls.push(call);
  world.note(`${call.name} starts`);
  try {
    call.result = await action(call.runs);
    world.note(
      `${call.name} ends at ${call.result.commitResult?.version}`,
      call.runs.length > 1 ? "ran again" : undefined,
    );
    if (call.result.change?.operation === "optimize") world.seen.add("optimized");
    if (call.result.change && call.runs.at(-1).altered) world.seen.add("redefined");
    if (call.result.change) for (const kind of call.runs.at(-1).rebases) world.seen.add(kind);
  } catch (error) {
    call.error = error;
    world.note(`${call.name} fails: ${error.message}`, error.code);
  }
}

async function intrude(world, name) {
  if (world.witness.version === undefined) return;
  world.note(`another engine: ${name}`, name);
  await world.witness.look(await FOREIGN[name](world));
  if (world.format === "delta") await writeChecksum(world);
}
