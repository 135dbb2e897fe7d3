// A target judges the summary of one side, perhaps against another's. Times are compared for each unit of work done: a
// row, a file or a commit.

const times = (ratio) => `${ratio.toFixed(ratio < 10 ? 2 : 0)}×`;

/** At least so many times as fast as another side. */
export function faster(side, least, against) {
  const judge = (own, other) => {
    const ratio = other.secondsPerUnit / own.secondsPerUnit;
    return { value: ratio, met: ratio >= least, text: `${times(ratio)} as fast as ${other.label} (${least}× wanted)` };
  };
  return { side, against, judge };
}

/** At most so many times as slow as another side. */
export function within(side, most, against) {
  const judge = (own, other) => {
    const ratio = own.secondsPerUnit / other.secondsPerUnit;
    return {
      value: ratio,
      met: ratio <= most,
      text: `${times(ratio)} ${other.label}'s time a unit (${most}× allowed)`,
    };
  };
  return { side, against, judge };
}

/** At most so many times as slow as some other sides together. */
export function withinSum(side, most, against) {
  const judge = (own, ...others) => {
    const ratio = own.seconds / others.reduce((sum, { seconds }) => sum + seconds, 0);
    return { value: ratio, met: ratio <= most, text: `${times(ratio)} the others together (${most}× allowed)` };
  };
  return { side, against, judge };
}

/** The last tenth of the commits is at most so many times as slow as the first. */
export function drift(side, most) {
  const judge = ({ firstMs, lastMs }) => {
    const ratio = lastMs / firstMs;
    return { value: ratio, met: ratio <= most, text: `last tenth ${times(ratio)} the first (${most}× allowed)` };
  };
  return { side, judge };
}

/** No run has a higher peak. */
export function memory(side, mebibytes) {
  const judge = (own) => ({ value: own.mebibytes, met: own.mebibytes <= mebibytes, text: `${mebibytes} MiB allowed` });
  return { side, mebibytes, judge };
}

/** No commit fails in any run. */
export function noneFails(side) {
  return { side, judge: ({ failed }) => ({ value: failed, met: failed === 0, text: "none may fail" }) };
}

/** Beside a rival, at most three times as long as alone, plus 3 s. */
export function progresses(side, against) {
  const judge = ({ seconds }, alone) => {
    const most = 3 * alone.seconds + 3;
    return { value: seconds, met: seconds <= most, text: `${most.toFixed(1)} s allowed` };
  };
  return { side, against, judge };
}

/** A figure of the side's summary does not pass a limit. */
export function atMost(side, figure, most, text) {
  return { side, judge: (own) => ({ value: own[figure], met: own[figure] <= most, text }) };
}

/** At most so many requests to the store for each unit of work. */
export function requestsEach(side, most) {
  const judge = ({ traffic, units }) => {
    const value = traffic.requests / units;
    return { value, met: value <= most, text: `${most} requests each allowed` };
  };
  return { side, judge };
}

/** At most so many times the bytes that another side moves to and from the store. */
export function bytesWithin(side, most, against) {
  const judge = (own, other) => {
    const ratio = own.traffic.bytes / other.traffic.bytes;
    return { value: ratio, met: ratio <= most, text: `${times(ratio)} ${other.label}'s bytes (${most}× allowed)` };
  };
  return { side, against, judge };
}

/** At least so many units of work a second. */
export function rate(side, least) {
  const judge = ({ secondsPerUnit }) => {
    const value = 1 / secondsPerUnit;
    return { value, met: value >= least, text: `${least.toLocaleString("en")} a second wanted` };
  };
  return { side, judge };
}

/** A scan `when` takes at most so many times as long as on the compacted table. */
export function scansWithin(side, most, name, when) {
  const judge = ({ scans }) => {
    const ratio = scans[when][`${name}Ratio`];
    return { value: ratio, met: ratio <= most, text: `${name} scan ${when} ${times(ratio)} (${most}× allowed)` };
  };
  return { side, judge };
}
