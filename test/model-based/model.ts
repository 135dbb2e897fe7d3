/**
 * The plain table is `{ columns, rows }`, and is never changed in place. A column is `{ name, type }`, or `{ name, fields }`
 * for a struct. Two have a `role` and are never dropped: the `key`, and the `group` that tables are partitioned by.
 */
export const EMPTY = {
  columns: [
    { name: "id", type: "int", role: "key" },
    { name: "region", type: "string", role: "group" },
    { name: "count", type: "int" },
    { name: "ratio", type: "float" },
    { name: "price", type: "decimal(6,2)" },
    {
      name: "point",
      fields: [
        { name: "x", type: "int" },
        { name: "label", type: "string" },
      ],
    },
  ],
  rows: [],
};

const SMALL = [-3, 0, 1, 2, 7];
const PRICES = ["-1.25", "0.00", "3.50", "9999.99"];

/** Few values, so that filters and rows meet. A wider type has one that the narrower could not hold. */
export const TYPES = {
  int: { values: SMALL, wider: "long", widen: BigInt },
  long: { values: [...SMALL.map(BigInt), 2n ** 53n + 1n] },
  float: { values: [-1.5, 0.25, Math.fround(0.1)], wider: "double", widen: Number },
  double: { values: [-1.5, 0.25, 0.1] },
  "decimal(6,2)": { values: PRICES, wider: "decimal(20,2)", widen: String },
  "decimal(20,2)": { values: [...PRICES, "123456789012345678.01"] },
  string: { values: ["a", "b", "it's", "é/ü"] },
};

export const KEYS = 24;

export const withRole = ({ columns }, role) => columns.find((column) => column.role === role);

export const keyValue = (model, key) => (withRole(model, "key").type === "long" ? BigInt(key) : key);

/** As `createTable` takes it and `describe` gives it. */
export function schemaOf(columns) {
  const typeOf = ({ type, fields, role }) =>
    fields
      ? `struct<${fields.map((field) => `${field.name}: ${typeOf(field)}`).join(", ")}>`
      : type + (role === "key" ? " not null" : "");
  return Object.fromEntries(columns.map((column) => [column.name, typeOf(column)]));
}

/** Every column at any depth, with its `path` and its `siblings`, itself among them. */
export function allColumns(columns, parent = []) {
  return columns.flatMap((column) => {
    const path = [...parent, column.name];
    return [{ ...column, path, siblings: columns }, ...allColumns(column.fields ?? [], path)];
  });
}

export const valueAt = (row, path) => path.reduce((value, name) => value?.[name] ?? null, row);

export function randomValue(random, { type, fields }) {
  if (random.chance(0.15)) return null;
  return fields ? randomRecord(random, fields) : random.pick(TYPES[type].values);
}

function randomRecord(random, columns) {
  return Object.fromEntries(columns.map((column) => [column.name, randomValue(random, column)]));
}

/** Their keys differ from each other, but may be in the table already. */
export function randomRows(random, model, most = 10) {
  const keys = new Set(Array.from({ length: 1 + random.below(most) }, () => random.below(KEYS)));
  const { name } = withRole(model, "key");
  return Array.from(keys, (key) => ({ ...randomRecord(random, model.columns), [name]: keyValue(model, key) }));
}

/** Changes the columns of the struct at `parent`, or of the table, and each record that has them. */
export function reshape(model, parent, changeColumns, changeRecord) {
  const columnsAt = (columns, [name, ...rest]) =>
    name === undefined
      ? changeColumns(columns)
      : columns.map((it) => (it.name === name ? { ...it, fields: columnsAt(it.fields, rest) } : it));
  const recordAt = (record, [name, ...rest]) =>
    record && (name === undefined ? changeRecord(record) : { ...record, [name]: recordAt(record[name], rest) });
  return { columns: columnsAt(model.columns, parent), rows: model.rows.map((row) => recordAt(row, parent)) };
}

/** Rows in a form that ignores their order and that of their keys, and tells 1 from 1n. */
export function canonical(rows) {
  const plain = (_, value) => {
    if (typeof value === "bigint") return `${value}n`;
    return value && typeof value === "object"
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  };
  return rows.map((row) => JSON.stringify(row, plain)).sort();
}
