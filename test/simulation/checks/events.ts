import assert from "node:assert/strict";

/** A call that committed sent one commit event, with its version and attempts. No other run of any call sent one. */
export function checkEvents({ calls, events }) {
  for (const { name, runs, result, error } of calls) {
    // A call on a machine that crashed never ends, and may have got as far as its event.
    if (!result && !error) continue;
    const sent = events.filter(
      ({ type, commitId }) => type === "commit" && runs.some(({ id }) => id && id === commitId),
    );
    assert.deepEqual(
      sent.map(({ commitId, version, attempts }) => [commitId, version, attempts]),
      result?.change ? [[result.change.id, result.commitResult.version, result.attempts]] : [],
      `${name} sent the wrong commit events`,
    );
  }
}
