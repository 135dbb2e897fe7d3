// The checks at the end of a run, when every actor has finished.
import assert from "node:assert/strict";
import { ACTORS } from "./actors.js";
import { consumedKeyed, expectedKeyed, expectedRows } from "./expected.js";
import { inThird } from "./flatness.js";
import { acknowledged } from "./ledger.js";
import { eventsOf } from "./report.js";
import { isInCatalog, locationOf, nameOf } from "./tables.js";
import { FORMATS, ROLES } from "./workload.js";

const PEERS = { delta: "delta-rs", iceberg: "PyIceberg" };

export async function runChecks({ run, lake, servers, period }, fail) {
  let passed = 0;
  async function check(name, body) {
    try {
      await body();
      passed++;
    } catch (error) {
      fail(`${name}: ${error.message}`);
    }
  }

  const events = eventsOf(run);
  for (const format of FORMATS) {
    for (const [path, rows] of Object.entries(await expectedRows(run, format, servers.postgresRows))) {
      const table = await lake.open(path);
      await check(`${path}, read by Varve`, async () => assertSameRows(await table.scan().toArray(), rows));
      await check(`${path}, read by ${PEERS[format]}`, async () => {
        const location = format === "delta" ? table.location : await newestMetadata(run, servers, path);
        assertSameRows(await servers.peer.call(`${format}_read`, { location, s3: run.directS3 }), rows);
      });
      await check(`${path}, deep check`, async () => {
        const { ok, problems } = await table.check({ deep: true });
        assert(ok, JSON.stringify(problems.slice(0, 3)));
      });
      await check(`${path}, maintenance`, () => {
        const own = events.filter((event) => event.table === table.location);
        assert(own.some(hasExpired), "No version expired.");
        assert(own.some(hasVacuumed), "No vacuum deleted a file.");
      });
    }
    for (const role of ROLES) {
      await check(`consume-${format}-${role}`, () => {
        const [consumed, expected] = [consumedKeyed(run, `consume-${format}-${role}`), expectedKeyed(run, format)];
        assertSameRows(consumed.rows, expected.rows);
        assertSameRows(consumed.cells, expected.cells);
      });
      for (const name of Object.keys(ACTORS).map((kind) => `${kind}-${format}-${role}`)) {
        await check(name, () => {
          for (const third of [0, 1, 2])
            assert(inThird(acknowledged(run, name), period, third).length > 0, `Starved in third ${third + 1}.`);
        });
      }
    }
  }
  console.log(`${passed} checks of rows, history, maintenance and progress passed.`);
}

const hasExpired = ({ versionsExpired }) => versionsExpired > 0;
const hasVacuumed = ({ task, filesDeleted }) => task === "vacuum" && filesDeleted > 0;

/** In any order, and with each row as often as expected. */
function assertSameRows(actual, expected) {
  const surplus = new Map();
  const count = (row, step) => {
    const text = JSON.stringify(row, Object.keys(row).sort());
    surplus.set(text, (surplus.get(text) ?? 0) + step);
  };
  for (const row of actual) count(row, 1);
  for (const row of expected) count(row, -1);
  const [missing, extra] = [-1, 1].map((sign) => [...surplus.keys()].filter((row) => sign * surplus.get(row) > 0));
  const some = (rows) => `${rows.length} [${rows.slice(0, 3)}]`;
  assert(missing.length + extra.length === 0, `Missing: ${some(missing)}. Doubled or unexpected: ${some(extra)}.`);
}

/** Found without Varve. */
async function newestMetadata(run, { postgresRows, keysUnder }, path) {
  if (isInCatalog(path)) {
    const query = "SELECT metadata_location FROM iceberg_tables WHERE table_namespace || '.' || table_name = $1";
    return (await postgresRows(run.catalogUri, query, [nameOf(path)]))[0].metadata_location;
  }
  const versions = (await keysUnder(`${path}/metadata`)).map((key) => /\/v(\d+)\.metadata\.json$/.exec(key)?.[1] ?? 0);
  return locationOf(`${path}/metadata/v${Math.max(...versions)}.metadata.json`);
}
