import { deepEqual } from "node:assert";
import { fromUtf8, toUtf8 } from "../../../src/util/bytes.js";
import { ALL_ROWS } from "../../../src/model/table/predicate.js";
import { nameOf } from "../../../src/storage/location.js";
import { vacuum } from "../../../src/table/maintenance/vacuum.js";
import { ROOT } from "../../transaction/rows.js";
import { transact } from "../calls.js";

const HINTS = { delta: `${ROOT}/_delta_log/_last_checkpoint`, iceberg: `${ROOT}/metadata/version-hint.text` };
const VERSIONED = { delta: /^(\d{20})\./, iceberg: /^v(\d+)\.metadata\.json$/ };

/** Spark writes a checksum after its commit. Readers hold the log against it, and must find nothing wrong. */
export async function writeChecksum({ open, store }) {
  const head = await open().load();
  const { files } = await head.files(ALL_ROWS);
  const totals = { numFiles: files.length, tableSizeBytes: files.reduce((sum, file) => sum + file.size, 0) };
  await store.put(`${ROOT}/_delta_log/${String(head.version).padStart(20, "0")}.crc`, toUtf8(JSON.stringify(totals)));
}

/**
 * Deletes the version that the hint names, and all later ones. Whichever version a handle last saw, it must then refuse
 * to append, to load and to vacuum, and delete nothing.
 */
export async function checkLossStops(world, handles) {
  const { format: name, store, scheduler, plan, note } = world;
  const hint = await store.read(HINTS[name]);
  // A managing catalog says which version is the newest, and allows no vacuum.
  if (!hint || plan.isManaged) return;
  const hinted = Number(/\d+/.exec(fromUtf8(hint))[0]);
  for (const location of store.locations) {
    if (Number(VERSIONED[name].exec(nameOf(location))?.[1]) >= hinted) await store.delete(location);
  }
  // A writer removes the lapsed tickets of crashed ones before it has loaded the table. They are no part of any version.
  const tableFiles = () => store.locations.filter((location) => !location.startsWith(`${ROOT}/_varve/turns/`));
  const left = tableFiles();
  Object.assign(plan, { faults: 0, commitFaults: 0, aborts: false });
  for (const handle of handles.filter(({ machine }) => !machine.crashed)) {
    const { format, machine } = handle;
    const context = { format, store: machine.store, environment: machine.environment };
    const outcomes = Promise.allSettled([format.load(), vacuum(context, { olderThan: 0, force: true })]);
    const appending = transact(world, handle, "append", (tx) => tx.append(world.row(0)));
    await scheduler.run();
    const { error } = await appending;
    deepEqual(error?.code, "CORRUPT_TABLE", `An append after the loss of version ${hinted} gave ${error?.message}.`);
    const codes = (await outcomes).map(({ reason }) => reason?.code);
    deepEqual(codes, ["CORRUPT_TABLE", "CORRUPT_TABLE"], `The loss of version ${hinted} gave ${codes}.`);
    note(`the loss of version ${hinted} is refused`, "refused a loss");
  }
  deepEqual(tableFiles(), left, "A damaged table lost files.");
}
