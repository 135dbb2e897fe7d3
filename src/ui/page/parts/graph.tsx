// Lays out commits as lanes, one for each line of descent, as a Git client does.
import type { Commit } from "../../shared/protocol.js";

/** What is drawn beside one commit. Lanes are numbered from the left. */
export interface GraphRow {
  readonly lane: number;
  /** The lanes that come down into the commit, and those that pass it. */
  readonly arriving: readonly number[];
  readonly passing: readonly number[];
  readonly goesOn: boolean;
}

/** `commits` are newest first. The first lane is kept for `head` and its ancestors. */
export function layOut(commits: readonly Commit[], head: string): GraphRow[] {
  /** For each lane, the version that it leads down to. */
  const awaited: (string | undefined)[] = [];
  const listed = new Set(commits.map(({ at }) => at));
  return commits.map(({ at, parent, isVersion }, index) => {
    const lanesOf = (isIt: (version: string) => boolean): number[] =>
      awaited.flatMap((version, lane) => (version !== undefined && isIt(version) ? lane : []));
    if (!isVersion) return { lane: 0, arriving: [], passing: lanesOf(() => true), goesOn: false };
    const [arriving, passing] = [lanesOf((version) => version === at), lanesOf((version) => version !== at)];
    let lane = at === head ? 0 : (arriving[0] ?? 1);
    while (passing.includes(lane)) lane++;
    for (const ended of arriving) awaited[ended] = undefined;
    // A parent that has expired would hold its lane for ever.
    const goesOn = parent !== undefined && (listed.has(parent) || index === commits.length - 1 || lane > 0);
    awaited[lane] = goesOn ? parent : undefined;
    return { lane, arriving, passing, goesOn };
  });
}

const [LANE_WIDTH, MAX_LANES, COLOURS] = [16, 8, 4];
/** From the top of a row to its commit. */
const MIDDLE = 22;

export function widthOf(rows: readonly GraphRow[]): number {
  const last = rows.reduce((most, { lane, passing }) => Math.max(most, lane, ...passing), 0);
  return LANE_WIDTH * Math.min(last + 1, MAX_LANES);
}

export function Graph({ row, width, isVersion }: { row: GraphRow; width: number; isVersion: boolean }) {
  const x = (lane: number): number => (Math.min(lane, MAX_LANES - 1) + 0.5) * LANE_WIDTH;
  const look = (lane: number): string => `lane-${lane === 0 ? 0 : 1 + ((lane - 1) % (COLOURS - 1))}`;
  return (
    <div class="graph" style={{ width: `${width}px` }}>
      <svg aria-hidden="true">
        {row.passing.map((lane) => (
          <line class={look(lane)} x1={x(lane)} x2={x(lane)} y1="0" y2="100%" />
        ))}
        {row.arriving.map((lane) => (
          <path class={look(lane)} d={`M${x(lane)} 0Q${x(lane)} ${MIDDLE} ${x(row.lane)} ${MIDDLE}`} />
        ))}
        {row.goesOn && <line class={look(row.lane)} x1={x(row.lane)} x2={x(row.lane)} y1={MIDDLE} y2="100%" />}
        <circle class={`${look(row.lane)} ${isVersion ? "" : "hollow"}`} cx={x(row.lane)} cy={MIDDLE} r="4" />
      </svg>
    </div>
  );
}
