import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { conformValue } from "../../../src/engine/sql/conform.js";
import { withSession } from "../../support/runtime.js";
import { batchRelation } from "../../../src/engine/sources/staging.js";
import { parseField } from "../../../src/model/schema/schema-spec.js";

/** Each wraps a type, its values, and the function that gives the expected result for one of them. */
const WRAPPERS = {
  list: {
    from: (type) => `list<${type}>`,
    to: (type) => `list<${type}>`,
    values: (inner) => fc.array(inner, { maxLength: 3 }),
    expected: (inner) => (list) => list.map(inner),
  },
  map: {
    from: (type) => `map<int, ${type}>`,
    to: (type) => `map<long, ${type}>`,
    values: (inner) => fc.array(inner, { maxLength: 2 }).map((items) => items.map((item, key) => [key, item])),
    expected: (inner) => (map) => map.map(([key, item]) => [BigInt(key), inner(item)]),
  },
  struct: {
    from: (type) => `struct<n: int, v: ${type}>`,
    to: (type) => `struct<v: ${type}, added: string, n: long not null>`,
    values: (inner) => fc.tuple(fc.integer(), inner),
    expected: (inner) => (struct) => [inner(struct[1]), null, BigInt(struct[0])],
  },
  pair: {
    from: (type) => `struct<a: ${type}, b: ${type}>`,
    to: (type) => `struct<b: ${type}, a: ${type}>`,
    values: (inner) => fc.tuple(inner, inner),
    expected: (inner) => (pair) => pair.map(inner).reverse(),
  },
};

const orNull = (values) => fc.option(values, { freq: 6 });

function nest(shape) {
  let [from, to, values] = ["long", "int", orNull(fc.integer().map(BigInt))];
  let expected = (value) => (value === null ? null : Number(value));
  for (const wrapper of shape.toReversed().map((name) => WRAPPERS[name])) {
    const convert = wrapper.expected(expected);
    [from, to, values] = [wrapper.from(from), wrapper.to(to), orNull(wrapper.values(values))];
    expected = (value) => (value === null ? null : convert(value));
  }
  return { from: parseField("v", from), to: parseField("v", to), values, expected };
}

function convert(from, to, data) {
  return withSession(undefined, async (session) => {
    const relation = await batchRelation(session, [from], { length: data.length, columns: [data] }, "The data");
    const value = conformValue("v", from.type, to, { ...relation, path: "v" });
    return (await session.rows(`SELECT ${value} FROM (${relation.sql})`, [to.type])).map(([datum]) => datum);
  });
}

describe("a conversion that is too deep for nested lambdas", () => {
  it.each([
    "list list list list list list list list",
    "map list struct list map struct struct list list map",
    "struct list pair list list map list list list",
  ])("keeps every value, null and empty list of a %s", async (shape) => {
    const { from, to, values, expected } = nest(shape.split(" "));
    const data = fc.sample(values, { seed: 7, numRuns: 60, unbiased: true });
    expect(await convert(from, to, data)).toEqual(data.map(expected));
  });

  it("names the row and the column of a value that does not fit", async () => {
    const { from, to } = nest(Array(8).fill("list"));
    const failure = convert(from, to, [[[[[[[[[1n]]]]]]]], [[], null, [[[[[[[2n ** 40n]]]]]]]]]);
    await expect(failure).rejects.toThrow(`Row 2, column "v${".element".repeat(8)}": 1099511627776 does not fit int.`);
  });

  it("nests no more lambdas as it gets deeper", () => {
    const nestedLambdas = (depth) => {
      const { from, to } = nest(Array(depth).fill("list"));
      const sql = conformValue("v", from.type, to, { name: "x", place: "''", path: "v" });
      const open = [];
      let deepest = 0;
      for (const [token] of sql.matchAll(/[()]|lambda/g)) {
        if (token === "(") open.push(0);
        else if (token === ")") open.pop();
        else open[open.length - 1] = 1;
        deepest = Math.max(deepest, open.filter(Boolean).length);
      }
      return deepest;
    };
    expect(nestedLambdas(4)).toBe(4);
    expect(nestedLambdas(16)).toBe(nestedLambdas(8));
  });
});

describe("a conversion of many structs inside each other", () => {
  it("keeps a null at each depth", async () => {
    const { from, to, expected } = nest(Array(20).fill("struct"));
    const wrap = (depth, innermost) => (depth === 0 ? innermost : [depth, wrap(depth - 1, innermost)]);
    const data = [wrap(20, 7n), ...Array.from({ length: 21 }, (_, depth) => wrap(depth, null))];
    expect(await convert(from, to, data)).toEqual(data.map(expected));
  });

  it("is SQL whose length grows with the depth, and not with its square", () => {
    const length = (depth) => {
      const { from, to } = nest(Array(depth).fill("struct"));
      return conformValue("v", from.type, to, { name: "x", place: "''", path: "v" }).split("struct_extract_at").length;
    };
    expect(length(90) / length(45)).toBeLessThan(2.5);
  });
});
