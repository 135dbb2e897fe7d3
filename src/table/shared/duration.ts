const UNITS = { w: 604_800_000, d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const AGE = /^(\d+(?:\.\d+)?) ?(ms|w(?:eeks?)?|d(?:ays?)?|h(?:ours?)?|m(?:in|inutes?)?|s(?:ec|econds?)?)$/;

/** Parses an age such as `7d` into milliseconds. Undefined if the text is not an age. */
export function parseAge(text: string): number | undefined {
  if (text === "0") return 0;
  const [, count, unit] = AGE.exec(text.trim()) ?? [];
  if (!unit) return undefined;
  return Math.round(Number(count) * UNITS[(unit === "ms" ? unit : unit[0]) as keyof typeof UNITS]);
}

export function formatAge(milliseconds: number): string {
  const whole = Object.entries(UNITS).find(([name, length]) => name !== "w" && milliseconds % length === 0);
  const [unit, length] = whole ?? ["ms", 1];
  return milliseconds === 0 ? "0s" : `${milliseconds / length}${unit}`;
}
