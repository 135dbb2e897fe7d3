export const SCHEMA = `id long not null, text string, amount decimal(20,2), ratio double, day date, at timestamptz,
  nested struct<flags: list<boolean>, counts: map<string, int>>`;

export const row = (id) => ({
  id,
  text: `é ${id}`,
  amount: `12345678901234567${id % 10}.05`,
  ratio: id / 2,
  day: id % 2 ? "1969-12-31" : "2024-02-29",
  at: "2024-01-31T13:45:00.000001Z",
  nested: { flags: [true, null], counts: new Map([["a", id]]) },
});
