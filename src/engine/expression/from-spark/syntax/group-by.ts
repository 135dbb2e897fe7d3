import { unsupported } from "../../../../model/values/spark-tokens.js";
import type { Reader } from "./reader.js";
import type { Expression, GroupBy } from "./tree.js";

type Sets = Expression[][];

const MAX_SETS = 4096;

/** What follows `GROUP BY`. `ROLLUP` and `CUBE` are spelt out as their sets. */
export function parseGroupBy(reader: Reader): GroupBy {
  let isPlain = true;
  const parts = reader.list(() => {
    const sets = parseAnalytics(reader);
    isPlain &&= !sets;
    return sets ?? [[reader.expression()]];
  });
  const keys = [...new Set(parts.flat(2))];
  if (!isPlain) return { keys, sets: parts.reduce(product) };
  const each = keys.map((key) => [key]);
  if (reader.accept("WITH", "ROLLUP")) return { keys, sets: rollup(each) };
  if (reader.accept("WITH", "CUBE")) return { keys, sets: cube(each) };
  if (reader.sees("GROUPING", "SETS")) unsupported("GROUPING SETS after a list of keys, without a comma");
  return { keys };
}

function parseAnalytics(reader: Reader): Sets | undefined {
  const parseSet = (): Expression[] => {
    if (reader.accept("(", ")")) return [];
    const key = reader.expression();
    return key.kind === "call" && key.name === "struct" ? [...key.args] : [key];
  };
  if (reader.accept("GROUPING", "SETS"))
    return reader.parenthesized(() =>
      reader.list(() => reader.deeper(() => parseAnalytics(reader)) ?? [parseSet()]).flat(),
    );
  const word = reader.word(1) === "(" ? reader.oneOf("ROLLUP", "CUBE") : undefined;
  return word && (word === "CUBE" ? cube : rollup)(reader.parenthesizedList(parseSet));
}

function rollup(groups: Sets): Sets {
  if (groups.length > 64) unsupported("a ROLLUP of more than 64 keys");
  return [...groups.map((_, dropped) => groups.slice(0, groups.length - dropped).flat()), []];
}

const cube = (groups: Sets): Sets => groups.map((group) => [group, []]).reduce(product);

function product(left: Sets, right: Sets): Sets {
  if (left.length * right.length > MAX_SETS) unsupported(`more than ${MAX_SETS} grouping sets`);
  return left.flatMap((first) => right.map((second) => [...first, ...second]));
}
