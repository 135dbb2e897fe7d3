// The process in which inputs run. It answers each input with the faults that it showed.
import { on } from "node:events";
import { join, resolve } from "node:path";
import { VarveError } from "../../src/index.js";
import { LocalStore } from "../../src/storage/local-store.js";
import { schemeOf } from "../../src/storage/location.js";
import { targets } from "./targets.js";

/** What JavaScript says of a mistake in a program, as opposed to what a decoder says of its input. */
const MISTAKE =
  /^Cannot (read|set|convert|mix|destructure)|is not (a function|iterable)|call stack|^Invalid \w+ length/;

/** Faults that show the harness at work. */
const PLANTED = {
  loop() {
    for (;;);
  },
  wait: () => new Promise(() => {}),
  raw: () => JSON.parse("{"),
  wrapped() {
    try {
      return undefined.length;
    } catch (cause) {
      throw Object.assign(new VarveError("It is damaged.", { cause }), { code: "CORRUPT_TABLE" });
    }
  },
  class: () => Promise.reject(Object.assign(new VarveError("The disk is full."), { code: "STORAGE" })),
  heap() {
    for (const kept = []; ;) kept.push(new Array(100_000).fill(0.5));
  },
  buffers() {
    for (const kept = []; ;) kept.push(Buffer.alloc(2 ** 24, 1));
  },
  nothing() {},
};

let faults = [];
let refused = false;

async function attempt(operation, codes, work) {
  try {
    return await work();
  } catch (error) {
    refused = true;
    const fault = faultOf(error, codes);
    if (fault) faults.push({ operation, ...fault });
    return undefined;
  }
}

function faultOf(error, codes) {
  const describe = (kind, { stack }) => ({ kind, detail: String(stack ?? error).replace(/(.{300}).+/g, "$1...") });
  if (!(error instanceof VarveError)) return describe("raw error", error ?? {});
  for (let cause = error.cause; cause instanceof Error; cause = cause.cause) {
    const thrower = /^ +at .*:\d+:\d+\)?$/m.exec(cause.stack)?.[0] ?? "";
    const isMistake = (cause instanceof TypeError || cause instanceof RangeError) && MISTAKE.test(cause.message);
    if (isMistake && !thrower.includes("node_modules")) return describe("wrapped mistake", cause);
  }
  return codes.includes(error.code) || codes.includes(error.cause?.code)
    ? undefined
    : describe(`unfitting ${error.code}`, error);
}

/** A mutated path may point anywhere on the disk. Each one outside the lake is given a place inside it. */
function confineTo(lake) {
  // The store itself refuses a location that has a scheme, before it sends or opens anything.
  const isInside = (path) => schemeOf(path) !== undefined || `${resolve(path)}/`.startsWith(`${lake}/`);
  const confined = (path) => (isInside(path) ? path : join(lake, "outside", resolve(path)));
  const store = LocalStore.prototype;
  for (const name of Object.getOwnPropertyNames(store).filter((it) => it !== "constructor")) {
    const method = store[name];
    store[name] = function (where, ...rest) {
      const each = (it) => (typeof it === "string" ? confined(it) : { from: confined(it.from), to: confined(it.to) });
      return method.call(this, Array.isArray(where) ? where.map(each) : each(where), ...rest);
    };
  }
}

let run;
for await (const [{ setup, input }] of on(process, "message")) {
  if (setup) {
    confineTo(setup.lake);
    run = { ...targets(setup, attempt), planted: ({ text }) => attempt(text, ["CORRUPT_TABLE"], PLANTED[text]) };
  } else {
    [faults, refused] = [[], false];
    await run[input.target](input);
  }
  process.send({ faults, refused });
}
