import { inspect } from "node:util";
import { expect, onTestFinished } from "vitest";
import { createRuntime } from "../../src/index.js";

/** A runtime that keeps its events. `take(type)` gives those of one type since its last call for that type. */
export function listen(options = {}) {
  const all = [];
  const taken = new Set();
  const runtime = createRuntime({ ...options, onEvent: (event) => all.push(event) });
  onTestFinished(() => runtime.close());
  const take = (type) => all.filter((event) => event.type === type && !taken.has(event) && taken.add(event));
  return { runtime, all, take };
}

/** Events must be plain JSON, and hold none of these texts, nor any with "canary" in it. */
export function expectClean(events, ...secrets) {
  expect(events).not.toEqual([]);
  expect(JSON.parse(JSON.stringify(events))).toStrictEqual(events);
  expect(structuredClone(events)).toStrictEqual(events);
  const text = inspect(events, { depth: null, maxArrayLength: null, showHidden: true }).toLowerCase();
  for (const secret of ["canary", ...secrets]) expect(text).not.toContain(secret.toLowerCase());
}
