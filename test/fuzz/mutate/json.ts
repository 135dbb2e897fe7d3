import { parseJson, stringifyJson } from "../../../src/formats/codecs/json.js";
import { lengthened, mutateText } from "./text.js";

const NUMBERS = [0, -1, 1, 2, 3, 1000, 0.5, 2 ** 31 - 1, 2 ** 31, -(2 ** 31), 2 ** 32, 2 ** 53 - 1, 1 - 2 ** 53, 1e300];
const LONGS = [2n ** 63n - 1n, -(2n ** 63n), 2n ** 64n, 10n ** 300n];
const TEXTS = ["", " ", "0", "-1", "1e9", "NaN", "true", "null", "%", "\0", "\ud800", "9".repeat(30), "{}", "[]"];
const KEYS = ["__proto__", "constructor", "toString", "toJSON", "then", "length", "0", ""];
const OTHERS = [null, true, false, [], [null], [[]], {}, { toString: 1 }];

const isParent = (value) => typeof value === "object" && value !== null && !ArrayBuffer.isView(value);

/** Every member of every object and array, as its parent and its key. */
function placesIn(value, places = []) {
  for (const key of Object.keys(value)) {
    places.push([value, key]);
    if (isParent(value[key])) placesIn(value[key], places);
  }
  return places;
}

/** A plain assignment to `__proto__` would set the prototype and add no member. */
function put(parent, key, value) {
  Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Changes one member of an object or array, at any depth, in place. */
export function mutateValue(random, root) {
  const places = placesIn(root);
  if (places.length === 0) return root;
  // Text that holds JSON, such as a schema or statistics, has many places of its own.
  const embedding = places.filter(([parent, key]) => holdsJson(parent[key]));
  const [parent, key] = random.pick(embedding.length > 0 && random.chance(0.3) ? embedding : places);
  const value = parent[key];
  // Taking the value of a similar member makes cycles among parents, repeated ids and recursive types.
  const suffix = (name) => name.split("-").at(-1);
  const similar = places.filter(([, name]) => suffix(name) === suffix(key));
  const [donor, donorKey] = random.pick(random.chance(0.7) ? similar : places);
  const set = (next) => put(parent, key, structuredClone(next));
  const keepingType = () => set(alike(random, value));
  const edits = [
    ...Array(holdsJson(value) ? 30 : 6).fill(keepingType),
    () => set(random.pick(random.pick([NUMBERS, LONGS, TEXTS, KEYS, OTHERS]))),
    () => set(random.pick(OTHERS)),
    () => set(donor[donorKey]),
    () => set(donor[donorKey]),
    () => (Array.isArray(parent) ? parent.splice(Number(key), 1) : delete parent[key]),
    () => (Array.isArray(parent) ? parent.push(value) : put(parent, random.pick(KEYS), value)),
    () => put(parent, key, nested(random, parent, key)),
  ];
  random.pick(edits)();
  return root;
}

const holdsJson = (value) => typeof value === "string" && /^[[{].{8,}[\]}]$/s.test(value);

/** Another value of the same type, which gets past a check of types. */
function alike(random, value) {
  if (typeof value === "boolean") return !value;
  if (typeof value === "number") return random.pick([...NUMBERS, value + 1, value - 1, -value]);
  if (typeof value === "bigint") return random.pick([...LONGS, 0n, -1n, 2n ** 31n, value + 1n, value - 1n]);
  if (holdsJson(value)) return mutateJson(random, value);
  if (typeof value === "string") {
    if (random.chance(0.1)) return lengthened(random, value);
    return random.chance(0.5) ? mutateText(random, value) : random.pick([...TEXTS, ...KEYS]);
  }
  if (!Array.isArray(value)) return {};
  return random.pick([() => [], () => value.toReversed(), () => value.slice(1), () => many(random, value)])();
}

/** About a megabyte of copies of one item, each with ids and names of its own. */
function many(random, items) {
  const item = random.pick(items) ?? {};
  const count = Math.min(10_000, 2 ** 20 / stringifyJson(item).length);
  const renamed = (key, value, index) => {
    if (typeof value === "string") return key === "name" ? `${value}${index}` : value;
    if (!/(^|-)(id|number|ms)$/.test(key) || key === "source-id" || isParent(value)) return value;
    return typeof value === "bigint" ? value + BigInt(index) : value + 100 * index;
  };
  const copy = (index) => Object.fromEntries(Object.entries(item).map(([k, v]) => [k, renamed(k, v, index + 1)]));
  return [...items, ...Array.from({ length: count }, (_, index) => (isParent(item) ? copy(index) : item))];
}

/** The member inside many arrays, or inside many copies of its own parent. */
function nested(random, parent, key) {
  const likeParent = !Array.isArray(parent) && stringifyJson(parent).length < 500 && random.chance(0.5);
  let value = parent[key];
  for (let depth = random.pick([1, 30, 200, 600]); depth > 0; depth--) {
    value = likeParent ? { ...parent, [key]: value } : [value];
  }
  return value;
}

/** Gives JSON again, unless it was given something else. */
export function mutateJson(random, text) {
  let root;
  try {
    root = { value: parseJson(text, "the input") };
  } catch {
    return mutateText(random, text);
  }
  const edited = stringifyJson(mutateValue(random, root).value);
  return edited.length < 2 * text.length && random.chance(0.2) ? mutateJson(random, edited) : edited;
}

/** For a Delta commit, which has one action on each line. */
export function mutateJsonLines(random, text) {
  const lines = text.trimEnd().split("\n");
  const at = random.below(lines.length);
  if (random.chance(0.1)) lines.splice(at, random.below(2), ...Array(random.below(3)).fill(random.pick(lines)));
  else lines[at] = mutateJson(random, lines[at]);
  return `${lines.join("\n")}\n`;
}
