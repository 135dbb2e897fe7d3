import { sql } from "../../src/index.js";
import { allColumns, KEYS, TYPES, valueAt, withRole } from "./model.js";

/** A filter is `{ where, holds(row) }`. None is negated, so an unknown outcome can count as false. `alias` names the row. */
export function randomFilter(random, model, ...alias) {
  const leaf = () => random.pick([onKey, onKey, onValue])(random, model, (path) => sql.column(...alias, ...path));
  if (random.chance(0.7)) return leaf();
  const [a, b] = [leaf(), leaf()];
  return random.chance(0.5)
    ? { where: sql`(${a.where} AND ${b.where})`, holds: (row) => a.holds(row) && b.holds(row) }
    : { where: sql`(${a.where} OR ${b.where})`, holds: (row) => a.holds(row) || b.holds(row) };
}

function onKey(random, model, refer) {
  const { name } = withRole(model, "key");
  const [key, from, rest] = [refer([name]), random.below(KEYS), random.below(3)];
  const [where, holds] = random.pick([
    [sql`${key} BETWEEN ${from} AND ${from + 6}`, (it) => it >= from && it <= from + 6],
    [sql`${key} % 3 = ${rest}`, (it) => it % 3 === rest],
    [sql`${key} IN (${[from, rest]})`, (it) => it === from || it === rest],
    [sql`${key} < ${from}`, (it) => it < from],
  ]);
  return { where, holds: (row) => holds(Number(row[name])) };
}

function onValue(random, model, refer) {
  const { path, type } = random.pick(allColumns(model.columns).filter(({ fields }) => !fields));
  const value = random.pick(TYPES[type].values);
  const [column, typed] = [refer(path), sql`CAST(${value} AS ${sql.raw(type)})`];
  const [where, holds] = random.pick([
    [sql`${column} = ${typed}`, (it) => it === value],
    [sql`${column} != ${typed}`, (it) => it !== null && it !== value],
    [sql`${column} IS NULL`, (it) => it === null],
  ]);
  return { where, holds: (row) => holds(valueAt(row, path)) };
}
