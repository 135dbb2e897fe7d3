export function decimalText(unscaled, scale) {
  const digits = (unscaled < 0n ? -unscaled : unscaled).toString().padStart(scale + 1, "0");
  return (unscaled < 0n ? "-" : "") + (scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`);
}

/** ISO text for a count of ticks since 1970, where a second has `digits` decimal places. */
export function timestampText(ticks, digits) {
  const unit = 10n ** BigInt(digits);
  const fraction = ((ticks % unit) + unit) % unit;
  const seconds = new Date(Number((ticks - fraction) / unit) * 1000).toISOString().slice(0, -5);
  return fraction === 0n
    ? seconds
    : `${seconds}.${fraction
        .toString()
        .padStart(digits, "0")
        .replace(/(000)+$/, "")}`;
}

export const timeText = (ticks, digits) => timestampText(ticks, digits).split("T")[1];

/** Text that is equal exactly when two values are, type and all. The order of an object's keys does not count. */
export function exactText(value) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (value === null || typeof value !== "object") return Object.is(value, -0) ? "-0" : String(value);
  if (value instanceof Uint8Array) return `<${value.join()}>`;
  if (Array.isArray(value)) return `[${value.map(exactText).join()}]`;
  if (value instanceof Map) return `Map${exactText([...value])}`;
  const members = Object.keys(value).map((key) => `${JSON.stringify(key)}:${exactText(value[key])}`);
  return `{${members.sort().join()}}`;
}
