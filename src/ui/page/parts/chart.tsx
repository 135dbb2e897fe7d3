import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { formatTime } from "./text.js";

interface ChartProps {
  readonly title: string;
  /** In order of time. A value that is not known leaves a gap. */
  readonly points: readonly (readonly [time: number, value: number | undefined])[];
  readonly format: (value: number) => string;
  /** A shorter spelling, for the axis. */
  readonly formatTick: (value: number) => string;
  /** The distances that the axis may have between its ticks. */
  readonly steps: readonly number[];
}

const HEIGHT = 130;
const DARK = matchMedia("(prefers-color-scheme: dark)");

/** A quantity over time, which holds from one commit to the next. */
export function Chart({ title, points, format, formatTick, steps }: ChartProps) {
  const [holder, reading] = [useRef<HTMLDivElement>(null), useRef<HTMLSpanElement>(null)];
  const known = points.flatMap(([, value]) => value ?? []);
  useEffect(() => {
    const element = holder.current!;
    const colour = (name: string) => (): string => getComputedStyle(element).getPropertyValue(name);
    const axis = { stroke: colour("--quiet"), font: "11px system-ui, sans-serif", ticks: { show: false } };
    const show = ({ cursor: { idx } }: uPlot): void => {
      const [time, value] = points[idx ?? points.length - 1] ?? [];
      const when = typeof idx === "number" && time !== undefined ? ` at ${formatTime(time)}` : "";
      if (reading.current)
        reading.current.textContent =
          time === undefined ? "" : (value === undefined ? "unknown" : format(value)) + when;
    };
    const plot = new uPlot(
      {
        width: element.clientWidth,
        height: HEIGHT,
        ms: 1,
        tzDate: (time) => uPlot.tzDate(new Date(time), "Etc/UTC"),
        legend: { show: false },
        cursor: { y: false, drag: { x: false } },
        scales: { y: { range: (_, __, most) => [0, Math.max(1, (most ?? 0) * 1.1)] } },
        axes: [
          { ...axis, grid: { show: false }, size: 28, space: 90, values: (_, times) => timeLabels(times) },
          {
            ...axis,
            grid: { stroke: colour("--line"), width: 1 },
            size: 62,
            incrs: [...steps],
            values: (_, ticks) => ticks.map(formatTick),
          },
        ],
        series: [
          {},
          {
            stroke: colour("--accent"),
            fill: colour("--accent-wash"),
            width: 1.5,
            paths: uPlot.paths.stepped!({ align: 1 }),
            points: { show: points.length === 1 },
          },
        ],
        hooks: { setCursor: [show], ready: [show] },
      },
      [points.map(([time]) => time), points.map(([, value]) => value ?? null)],
      element,
    );
    const resizes = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT }));
    const repaint = (): void => plot.redraw();
    resizes.observe(element);
    DARK.addEventListener("change", repaint);
    return () => {
      DARK.removeEventListener("change", repaint);
      resizes.disconnect();
      plot.destroy();
    };
  }, [JSON.stringify(points)]);
  const range = known.length > 0 ? `from ${format(known[0]!)} to ${format(known.at(-1)!)}` : "unknown";
  return (
    <figure class="card chart">
      <figcaption>
        {title} <span ref={reading} />
      </figcaption>
      <div ref={holder} role="img" aria-label={`${title} over time: ${range}`} />
    </figure>
  );
}

/** Each label has only the part of the time in which the ticks differ. */
function timeLabels(times: readonly number[]): string[] {
  const step = (times[1] ?? Infinity) - times[0]!;
  const [start, end] =
    step >= 86_400_000
      ? [0, 10]
      : step >= 3_600_000
        ? [5, 16]
        : step >= 60_000
          ? [11, 16]
          : step >= 1000
            ? [11, 19]
            : [11, 23];
  return times.map((time) => new Date(time).toISOString().replace("T", " ").slice(start, end));
}
