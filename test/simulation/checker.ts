import { ok } from "node:assert";

/** Throws if the schedule broke a promise. The model is a list of rows, and knows nothing of files or conflict rules. */
export async function check(world) {
  const { calls, witness } = world;
  const applications = checkSerial(witness.versions, calls);
  for (const call of calls) {
    checkOutcome(world, call);
    checkViews(witness.versions, call);
  }
  await checkAfresh(world, applications);
}

/** Replays the commits in order: each must have read the state before it, and must give the state that was seen. */
function checkSerial(versions, calls) {
  const runs = calls.flatMap((call) => call.runs);
  const [applications, blindRows] = [new Map(), new Set()];
  let before = { rows: [] };
  for (const seen of versions) {
    const at = `Version ${seen.version}`;
    const run = seen.foreign ?? runs.find((it) => isMadeBy(seen, it));
    ok(run, `${at} was made by no one.`);
    const { reads = [], inserted = [], deleted = [], claimed, isolation } = run;
    if (!seen.foreign) {
      ok(run.base >= 0 || seen === versions[0], `${at} creates the table again.`);
      ok(run.epoch === before.epoch, `${at} was written for an older definition.`);
      ok(seen.epoch === (run.redefined ?? before.epoch), `${at} has the wrong definition.`);
    }
    for (const read of reads) {
      const mayMiss = (row) =>
        isolation === "snapshot" || (isolation === "write-serializable" && !run.redefined && blindRows.has(row));
      const expected = visible(before.rows, read).filter((row) => read.rows.includes(row) || !mayMiss(row));
      same(read.rows, expected, `${at} is not serializable: it did not read the state before it`);
    }
    if (claimed) {
      ok((applications.get(claimed.appId) ?? -1) < claimed.version, `${at} is a replay.`);
      applications.set(claimed.appId, claimed.version);
    }
    if (seen.foreign ? run.blind : reads.length === 0) for (const row of inserted) blindRows.add(row);
    const rows = [...before.rows.filter((row) => !deleted.includes(row)), ...inserted].sort();
    same(seen.rows, rows, `${at} has the wrong rows`);
    before = seen;
  }
  return applications;
}

function checkOutcome({ witness, plan }, { name, machine, runs, result, error }) {
  const landed = witness.versions.filter((seen) => runs.some((run) => isMadeBy(seen, run)));
  const versions = landed.map(({ version }) => version);
  ok(landed.length <= 1, `${name} landed more than once, at ${versions}.`);
  ok(result || error || machine.crashed, `${name} never ended.`);
  if (result) same(versions, result.change ? [result.landing.version] : [], `${name} was acknowledged wrongly`);
  if (!error) return;
  ok(error.code === "COMMIT_UNKNOWN" || landed.length === 0, `${name} failed, yet landed at ${versions}.`);
  const wasCleaned = witness.versions.some(({ foreign }) => foreign?.forgets);
  const hasCause = {
    STORAGE: machine.faults > 0,
    COMMIT_UNKNOWN: machine.faults > 0 || wasCleaned,
    CONFLICT: plan.retry.maxAttempts !== undefined,
    VERSION_NOT_FOUND: wasCleaned,
  };
  if (!hasCause[error.code]) throw new Error(`${name} failed for no good reason: ${error.stack}`);
}

/** Readers and writers alike see one version, no older than the newest when they began. */
function checkViews(versions, { name, runs, floor }) {
  for (const { base, reads } of runs) {
    ok(base >= floor, `${name} read version ${base}, though ${floor} had been committed.`);
    const state = base < 0 ? { rows: [] } : versions.find(({ version }) => version === base);
    ok(state, `${name} read version ${base}, which the table never had.`);
    for (const read of reads) same(read.rows, visible(state.rows, read), `${name} did not see version ${base}`);
  }
}

/** A new handle, with nothing cached, finds the head and one other retained version as the witness saw them. */
async function checkAfresh({ witness: { versions }, open, store, rows, random }, applications) {
  if (versions.length === 0) return;
  const present = new Set(store.locations);
  const missing = versions.flatMap(({ locations }) => locations.filter((location) => !present.has(location)));
  same(missing, [], "Files of committed versions were deleted");

  const format = open();
  const head = await format.load();
  same([head.version, await rows.of(head)], [versions.at(-1).version, versions.at(-1).rows], "The head is wrong");
  for (const [appId, version] of applications) same(await head.appVersion(appId), version, `${appId} is wrong`);
  const retained = versions.slice(
    Math.max(
      0,
      versions.findLastIndex(({ foreign }) => foreign?.forgets),
    ),
  );
  const older = random.pick(retained);
  same(await rows.of(await format.load({ version: older.version })), older.rows, `Version ${older.version} changed`);
}

function isMadeBy({ id, epoch, foreign }, run) {
  return id === undefined ? !foreign && epoch !== undefined && epoch === run.redefined : id === run.id;
}

function visible(rows, { matches, gone }) {
  return rows.filter((row) => matches(row) && !gone.includes(row));
}

function same(actual, expected, what) {
  const [found, wanted] = [JSON.stringify(actual), JSON.stringify(expected)];
  if (found !== wanted) throw new Error(`${what}: ${found} in place of ${wanted}.`);
}
