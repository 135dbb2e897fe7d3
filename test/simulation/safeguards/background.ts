const maintaining = (maintain) => ({
  mix: { transactions: ["append", "deleteHalf"], foreign: [] },
  ...{ faults: 0, commitFaults: 0, maintain: { isAlone: false, writesLater: false, ...maintain } },
});

export const BACKGROUND = [
  [
    "the lease between maintainers",
    {
      plan: maintaining({ level: "compact" }),
      weaken: (_format, { turns }) => void (turns.tryLease = async () => ({ release: async () => undefined })),
    },
    /Work was repeated/,
  ],
  [
    "the gate between a runtime's writes and its maintenance",
    {
      plan: maintaining({ level: "compact", isAlone: true }),
      weaken(_format, { runtime }) {
        const open = { write: (_options, work) => work(), between: (commit) => commit() };
        runtime.gates = { use: (_table, work) => work(open) };
      },
    },
    /failed for no good reason: ConflictError/,
  ],
  [
    "the record of the last vacuum",
    {
      plan: maintaining({ level: { maxVersions: 2 } }),
      weaken(_format, { machine: { store } }) {
        const { put } = store;
        store.put = async (location, ...rest) => location.endsWith("/last-vacuum.json") || put(location, ...rest);
      },
    },
    /vacuumed twice/,
  ],
];
