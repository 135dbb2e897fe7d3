const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 5000;

/**
 * The milliseconds to wait before sending a request again. `round` counts the earlier pauses, and `random`, from 0 up
 * to 1, keeps clients that failed together from coming back together.
 */
export function backOff(round: number, random: number): number {
  return Math.min(FIRST_PAUSE_MS * 2 ** round, LONGEST_PAUSE_MS) * (0.5 + random / 2);
}

/**
 * The longest `Retry-After` that is honoured. A server may ask for hours, but the caller would rather get the error.
 */
const LONGEST_ASKED_MS = 60_000;

/** The milliseconds that a `Retry-After` header asks for, as seconds or as a date. Zero if it asks for none. */
export function askedPause(header: string | undefined, now: number): number {
  const asked = /^\d+$/.test(header ?? "") ? Number(header) * 1000 : Date.parse(header ?? "") - now;
  return asked > 0 ? Math.min(asked, LONGEST_ASKED_MS) : 0;
}
