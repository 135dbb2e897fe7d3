import { sql } from "../../src/index.js";
import { randomFilter } from "./filters.js";
import { keyValue, randomRows, randomValue, withRole } from "./model.js";

const counts = (rowsInserted, rowsUpdated, rowsDeleted) => ({ rowsInserted, rowsUpdated, rowsDeleted });

/**
 * Each draws a statement for the model as it is: the method to `call` with its arguments, on a table or in a
 * transaction, and the `rows` and `counts` that must come of it.
 */
export const STATEMENTS = {
  append(random, model) {
    const rows = randomRows(random, model, 16);
    return { call: ["append", rows], rows: [...model.rows, ...rows], counts: counts(rows.length, 0, 0) };
  },
  overwrite(random, model) {
    const { where, holds } = random.chance(0.8) ? randomFilter(random, model) : { holds: () => true };
    const [rows, kept] = [randomRows(random, model, 16).filter(holds), model.rows.filter((row) => !holds(row))];
    return {
      call: ["overwrite", rows, { where }],
      rows: [...kept, ...rows],
      counts: counts(rows.length, 0, model.rows.length - kept.length),
    };
  },
  update(random, model) {
    const [{ where, holds }, { set, apply }] = [randomFilter(random, model), randomAssignment(random, model)];
    return {
      call: ["update", { set, where }],
      rows: model.rows.map((row) => (holds(row) ? apply(row) : row)),
      counts: counts(0, model.rows.filter(holds).length, 0),
    };
  },
  delete(random, model) {
    const { where, holds } = randomFilter(random, model);
    const rows = model.rows.filter((row) => !holds(row));
    return { call: ["delete", { where }], rows, counts: counts(0, 0, model.rows.length - rows.length) };
  },
  /** A column that the source leaves out keeps its value, or is null in a new row. */
  upsert(random, model) {
    const given = model.columns.filter(({ role }) => role === "key" || random.chance(0.8));
    const source = randomRows(random, model).map((row) =>
      Object.fromEntries(given.map(({ name }) => [name, row[name]])),
    );
    const blank = Object.fromEntries(model.columns.map(({ name }) => [name, null]));
    return {
      call: ["merge", source, { on: [withRole(model, "key").name] }],
      ...merged(model, source, {
        whenMatched: [{ make: (target, from) => ({ ...target, ...from }) }],
        whenNotMatched: [{ make: (_, from) => ({ ...blank, ...from }) }],
      }),
    };
  },
  merge(random, model) {
    const source = randomRows(random, model, 16);
    const on = (side) => {
      const { where, holds } = randomFilter(random, model, side);
      return { where, applies: (target, from) => holds(side === "target" ? target : from) };
    };
    const assigning = () => {
      const { set, apply } = randomAssignment(random, model, "target");
      return { action: { update: set }, make: apply };
    };
    const { name } = random.pick(model.columns);
    const copying = {
      action: { update: { [name]: sql.column("source", name) } },
      make: (target, from) => ({ ...target, [name]: from[name] }),
    };
    const [all, deleting] = [(_, from) => from, { action: { delete: true } }];
    const some = (least, sides, actions) =>
      Array.from({ length: least + random.below(2) }, (_, index) => ({
        ...random.pick(actions),
        ...((index === 0 || random.chance(0.5)) && on(random.pick(sides))),
      }));
    const clauses = {
      whenMatched: some(
        1,
        ["target", "source"],
        [deleting, assigning(), copying, { action: { update: "all" }, make: all }],
      ),
      whenNotMatched: some(0, ["source"], [{ action: { insert: "all" }, make: all }]),
      whenNotMatchedBySource: some(random.below(2), ["target"], [deleting, assigning()]),
    };
    const key = withRole(model, "key").name;
    const extra = random.chance(0.3) ? randomFilter(random, model, "target") : undefined;
    const options = Object.entries(clauses).map(([when, list]) => [
      when,
      list.map(({ where, action }) => ({ where, ...action })),
    ]);
    const condition = extra
      ? sql`${sql.column("target", key)} = ${sql.column("source", key)} AND ${extra.where}`
      : [key];
    return {
      call: ["merge", source, { on: condition, ...Object.fromEntries(options) }],
      ...merged(model, source, clauses, extra?.holds),
    };
  },
};

function randomAssignment(random, model, ...alias) {
  const column = random.pick(model.columns);
  const { name } = column;
  if (column.role === "key") {
    const apply = (row) => ({ ...row, [name]: keyValue(model, Number(row[name]) + 1) });
    return { set: { [name]: sql`${sql.column(...alias, name)} + 1` }, apply };
  }
  const value = randomValue(random, column);
  return { set: { [name]: value }, apply: (row) => ({ ...row, [name]: value }) };
}

/** A clause without `applies` always does, and one without `make` deletes. */
function merged(model, source, clauses, mayMatch = (_row) => Boolean(_row)) {
  const key = withRole(model, "key").name;
  const choose = (when, target, from) => clauses[when]?.find(({ applies }) => applies?.(target, from) ?? true);
  const [rows, matched, total] = [[], new Set(), counts(0, 0, 0)];
  for (const target of model.rows) {
    const from = source.find((row) => row[key] === target[key] && mayMatch(target));
    const clause = choose(from ? "whenMatched" : "whenNotMatchedBySource", target, from);
    matched.add(from);
    if (clause) total[clause.make ? "rowsUpdated" : "rowsDeleted"]++;
    if (!clause || clause.make) rows.push(clause ? clause.make(target, from) : target);
  }
  for (const from of source.filter((row) => !matched.has(row))) {
    const clause = choose("whenNotMatched", undefined, from);
    if (!clause) continue;
    total.rowsInserted++;
    rows.push(clause.make(undefined, from));
  }
  return { rows, counts: total };
}
