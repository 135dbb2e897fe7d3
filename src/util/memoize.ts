const MAX_REMEMBERED = 50_000;

/** For a slow conversion of a column that has few distinct values, such as dates. What gives undefined is not kept. */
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
