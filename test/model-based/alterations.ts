import { allColumns, reshape, TYPES, withRole } from "./model.js";

/**
 * As `STATEMENTS`, with the `columns` that must come of it too. Each works at any depth, and gives nothing where the
 * table has no place for it.
 */
export const ALTERATIONS = {
  add(random, model, world) {
    const { path, siblings } = random.pick(allColumns(model.columns));
    const [parent, name, type] = [path.slice(0, -1), freeName(world, siblings), random.pick(Object.keys(TYPES))];
    return {
      call: ["alter", { addColumns: { [[...parent, name].join(".")]: type } }],
      ...reshape(
        model,
        parent,
        (columns) => [...columns, { name, type }],
        (record) => ({ ...record, [name]: null }),
      ),
    };
  },
  rename(random, model, world) {
    const { path, name, role, siblings } = random.pick(allColumns(model.columns));
    const to = role ? `c${world.names++}` : freeName(world, siblings);
    return {
      call: ["alter", { renameColumns: { [path.join(".")]: to } }],
      ...edit(
        model,
        path,
        (column) => ({ ...column, name: to }),
        ({ [name]: value, ...rest }) => ({ ...rest, [to]: value }),
      ),
    };
  },
  drop(random, model) {
    const column = random.pick(allColumns(model.columns).filter(({ role, siblings }) => !role && siblings.length > 1));
    if (!column) return undefined;
    const without = (record) => Object.fromEntries(Object.entries(record).filter(([name]) => name !== column.name));
    return {
      call: ["alter", { dropColumns: [column.path.join(".")] }],
      ...edit(model, column.path, () => [], without),
    };
  },
  reorder(random, model) {
    const { path, name, siblings } = random.pick(allColumns(model.columns));
    const others = siblings.filter((column) => column.name !== name);
    const index = random.below(others.length + 1);
    const moved = others.toSpliced(
      index,
      0,
      siblings.find((column) => column.name === name),
    );
    return {
      call: ["alter", { moveColumns: { [path.join(".")]: index === 0 ? "first" : { after: others[index - 1].name } } }],
      ...reshape(
        model,
        path.slice(0, -1),
        () => moved,
        (record) => record,
      ),
    };
  },
  widen(random, model) {
    const column = random.pick(allColumns(model.columns).filter(({ type }) => TYPES[type]?.wider));
    if (!column) return undefined;
    const [{ path, name }, { wider, widen }] = [column, TYPES[column.type]];
    const widened = (record) => ({ ...record, [name]: record[name] === null ? null : widen(record[name]) });
    return {
      call: ["alter", { widenColumns: { [path.join(".")]: wider } }],
      ...edit(model, path, (it) => ({ ...it, type: wider }), widened),
    };
  },
  repartition(random, model, { table }) {
    if (table.format !== "iceberg") return undefined;
    const [key, group] = [withRole(model, "key").name, withRole(model, "group").name];
    const terms = [
      random.pick([group, `truncate(1, ${group})`]),
      random.pick([`bucket(3, ${key})`, `truncate(10, ${key})`]),
    ];
    return { call: ["alter", { partitionBy: terms.filter(() => random.chance(0.6)) }] };
  },
};

function edit(model, path, changeColumn, changeRecord) {
  const changeColumns = (columns) => columns.flatMap((it) => (it.name === path.at(-1) ? changeColumn(it) : it));
  return reshape(model, path.slice(0, -1), changeColumns, changeRecord);
}

/** By choice one that an earlier column had, whose values must not come back. */
function freeName(world, siblings) {
  const vacated = ["count", "ratio", "price", "x", "label"].filter((name) => !siblings.some((it) => it.name === name));
  return world.random.chance(0.7) && vacated.length > 0 ? world.random.pick(vacated) : `c${world.names++}`;
}
