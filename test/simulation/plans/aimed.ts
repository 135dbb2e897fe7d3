import { MIXES } from "./plan.js";

/** Narrows the search for a rare order of commits, to keep it short. */
export const aimedAt = (step) => ({
  mix: MIXES.find(({ foreign }) => foreign.includes(step)),
  ...{ writers: 5, faults: 0, commitFaults: 0, retry: {}, levels: ["serializable"] },
});

export const among = (...transactions) => ({ ...aimedAt("compact"), mix: { transactions, foreign: [] } });

export const WITH_UPKEEP = { ...among("overwrite", "optimize"), upkeep: 2, writers: 3, clockJumps: 0 };

const CALM = { readers: 0, faults: 0, retry: {}, machines: 4, upkeep: 2 };
export const RESTORES = {
  ...CALM,
  mix: { transactions: ["append"], foreign: [], writers: 1 },
  restores: 3,
  unattended: false,
};
export const YOUNG = {
  ...CALM,
  mix: { transactions: ["append", "deleteHalf"], foreign: [], writers: 5 },
  upkeep: 4,
  unattended: true,
  restores: 0,
  commitFaults: 0.6,
};
