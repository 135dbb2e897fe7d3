const contended = (contention) => ({
  contention: {
    kind: "conflicts",
    workMs: 1000,
    pauseMs: 400,
    writers: 1,
    mishap: undefined,
    sharesHandle: false,
    ...contention,
  },
});

/** Alters the `Turn` of each write. */
const withTurns =
  (change) =>
  (_format, { turns }) => {
    const begin = turns.begin.bind(turns);
    turns.begin = (...args) => {
      const turn = begin(...args);
      return Object.assign(turn, change(turn));
    };
  };

function keepTickets(store) {
  const remove = store.delete;
  store.delete = async (location) => location.includes("/_varve/") || remove(location);
}

const STARVED = /did not commit within/;

export const TURNS = [
  ["turns", { plan: contended({}), turnRules: { patienceMs: Infinity } }, STARVED],
  ["giving way to a turn", { plan: contended({}), weaken: withTurns(() => ({ giveWay: async () => false })) }, STARVED],
  [
    "turns for a writer that only loses races",
    {
      plan: { contention: { kind: "races", mishap: undefined } },
      weaken: withTurns((turn) => {
        const afterLoss = turn.afterLoss.bind(turn);
        return { afterLoss: (loss, ...rest) => afterLoss(loss === "race" ? "shrinking" : loss, ...rest) };
      }),
    },
    STARVED,
  ],
  [
    "the release of a ticket",
    { plan: contended({}), weaken: (_format, { machine: { store } }) => keepTickets(store) },
    /was left behind|did not commit within/,
  ],
  [
    "the order of asking",
    { plan: contended({ writers: 3, workMs: 4000 }), turnRules: { precedes: (name, other) => name > other } },
    /served out of order/,
  ],
  [
    "the renewal of a ticket",
    {
      plan: contended({ workMs: 4000 }),
      weaken(_format, { machine: { environment } }) {
        const { sleep } = environment;
        // Only the renewal's timer lets the process exit.
        environment.sleep = (ms, signal, options) => sleep(options?.ref === false && ms < 1000 ? 1e9 : ms, signal);
      },
    },
    STARVED,
  ],
  [
    "the lapse of a dead holder's ticket",
    { plan: contended({ mishap: "dies" }), turnRules: { leaseMs: Infinity } },
    /rival's .* did not commit within/,
  ],
  [
    "the time limit of a turn",
    { plan: contended({ mishap: "hangs" }), turnRules: { minTurnMs: 1e6 } },
    /rival's .* did not commit within/,
  ],
];
