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
