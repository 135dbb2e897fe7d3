const MAX_REMEMBERED = 50_000;

/** Caches a slow conversion of a column with few distinct values, such as dates. An undefined result is not cached. */
export function memoize<From, To>(convert: (value: From) => To): (value: From) => To {
  const known = new Map<From, To>();
  return (value) => {
    let result = known.get(value);
    if (result === undefined) {
      if (known.size >= MAX_REMEMBERED) known.clear();
      result = convert(value);
      if (result !== undefined) known.set(value, result);
    }
    return result;
  };
}
