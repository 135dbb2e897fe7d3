import type { Version } from "../../shared/protocol.js";

export function number(count: number | undefined): string {
  return count === undefined ? "unknown" : count.toLocaleString("en");
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Iceberg's format version 1 gives every snapshot the number 0. */
export const hasNumber = ({ version, at }: Version): boolean => version > 0 || at === "0";

export function versionName(of: Version, isCapital = false): string {
  if (hasNumber(of)) return `${isCapital ? "Version" : "version"} ${of.version}`;
  return `${isCapital ? "Snapshot" : "snapshot"} ${of.at}`;
}

export function byteSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return power === 0 ? `${bytes} B` : `${Number((bytes / 1024 ** power).toFixed(1))} ${"KMGT"[power - 1]}iB`;
}

export function formatTime(time: number): string {
  return new Date(time).toISOString().replace("T", " ").slice(0, -".000Z".length);
}

const UNITS = { year: 31_557_600, month: 2_629_800, day: 86_400, hour: 3600, minute: 60 };

export function age(time: number): string {
  const seconds = (Date.now() - time) / 1000;
  const unit = Object.entries(UNITS).find(([, length]) => seconds >= length);
  return unit ? `${counted(Math.floor(seconds / unit[1]), unit[0])} ago` : "just now";
}

/** Characters that a browser would hide, or that would reorder the text around them. */
export const INVISIBLE = /([\p{Cc}\u00ad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff])/u;

export function escaped(character: string): string {
  const named = { "\n": "\\n", "\r": "\\r", "\t": "\\t" }[character];
  return named ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
