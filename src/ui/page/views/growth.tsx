// Neither format records a table's live rows for each version, so the files of some versions are added up, one by one.
import { useEffect, useState } from "preact/hooks";
import type { Head, History, Size } from "../../shared/protocol.js";
import { ask, useAnswer } from "../parts/answer.js";
import { Chart } from "../parts/chart.js";
import { Section } from "../parts/pieces.js";
import { byteSize, counted, number } from "../parts/text.js";

const SAMPLES = 64;
const DECIMAL_STEPS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const BINARY_STEPS = Array.from({ length: 56 }, (_, power) => 2 ** power);
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

export function Growth({ table, head, history }: { table: string | undefined; head: Head; history: History }) {
  const [sizes, setSizes] = useState<ReadonlyMap<string, Size>>(new Map());
  const [isDone, setIsDone] = useState(false);
  const add = (size: Size | undefined, time = size?.time): void => {
    if (size) setSizes((known) => new Map(known).set(`${size.at} ${time}`, { ...size, time: time! }));
  };
  // An Iceberg restore goes back to a version, but happened now, which only the history tells.
  const last = history.commits.find(({ branch }) => branch === undefined);
  const { answer: newest } = useAnswer("size", { table }, last?.key);
  useEffect(() => add(newest, last?.at === newest?.at ? last?.time : undefined), [newest]);
  useEffect(() => {
    const leaving = new AbortController();
    const measure = async (at: string, time?: number): Promise<void> =>
      add((await ask("size", { table, at }, leaving.signal)).answer, time);
    const sample = async (): Promise<void> => {
      const line = history.commits.filter(({ branch }) => branch === undefined);
      if (!history.hasOlder) {
        for (const index of coarseFirst(line.length).slice(0, SAMPLES))
          await measure(line[index]!.at, line[index]!.time);
        return;
      }
      const { answer: first } = await ask("oldest", { table }, leaving.signal);
      if (!first) return;
      const timeOf = (index: number): number =>
        Math.ceil(first.time + ((head.time - first.time) * index) / (SAMPLES - 1));
      for (const index of coarseFirst(SAMPLES)) await measure(new Date(timeOf(index)).toISOString());
    };
    void sample().then(() => setIsDone(true));
    return () => leaving.abort();
  }, [table]);
  const points = [...sizes.values()].sort((a, b) => a.time - b.time);
  const series = (key: "rows" | "files" | "bytes") => points.map((size) => [size.time, size[key]] as const);
  const counts = { format: number, formatTick: (value: number) => COMPACT.format(value), steps: DECIMAL_STEPS };
  return (
    <Section title="Over time" note={`measured at ${counted(points.length, "version")}${isDone ? "" : " so far"}`}>
      <div class="charts">
        <Chart title="Rows" points={series("rows")} {...counts} />
        <Chart title="Files" points={series("files")} {...counts} />
        <Chart title="Size" points={series("bytes")} format={byteSize} formatTick={byteSize} steps={BINARY_STEPS} />
      </div>
    </Section>
  );
}

/** The indexes below `count`: the two ends, the middle, the quarters and so on, so that a chart soon has its outline. */
function coarseFirst(count: number): number[] {
  const order = new Set(count > 0 ? [0, count - 1] : []);
  for (let step = 2 ** Math.ceil(Math.log2(count)); step >= 1; step /= 2)
    for (let index = 0; index < count; index += step) order.add(index);
  return [...order];
}
