/** Maps `size` items at a time and yields the results in order, which limits the number of open files. */
export async function* inBatches<T, R>(items: readonly T[], size: number, work: (item: T) => Promise<R>) {
  for (let start = 0; start < items.length; start += size) {
    yield* await Promise.all(items.slice(start, start + size).map(work));
  }
}

const AT_ONCE = 8;

/** Maps a few items at a time, keeping their order. After a failure nothing new starts, and nothing is left running. */
export async function mapInParallel<T, R>(
  items: readonly T[],
  work: (item: T) => Promise<R>,
  atOnce = AT_ONCE,
): Promise<R[]> {
  const results = new Array<R>(items.length);
  const failures: unknown[] = [];
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < items.length && failures.length === 0) {
      const index = next++;
      results[index] = await work(items[index]!);
    }
  };
  await Promise.all(Array.from({ length: atOnce }, () => worker().catch((error: unknown) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
  return results;
}
