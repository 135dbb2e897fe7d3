// A position in the write-ahead log (an LSN) is stored as an application version, so it must fit in a safe integer.

import { UnsupportedError } from "../../util/errors.js";

const HALF = 2 ** 32;

function lsnOf(high: number, low: number): number {
  const position = high * HALF + low;
  if (Number.isSafeInteger(position)) return position;
  throw new UnsupportedError("The server's log is past the position 1FFFFF/FFFFFFFF, the last that a table can store.");
}

export function parseLsn(text: string): number {
  const [high, low] = text.split("/");
  return lsnOf(parseInt(high!, 16), parseInt(low!, 16));
}

export function readLsn(bytes: Buffer, at: number): number {
  return lsnOf(bytes.readUInt32BE(at), bytes.readUInt32BE(at + 4));
}

export function formatLsn(position: number): string {
  return `${Math.floor(position / HALF).toString(16)}/${(position % HALF).toString(16)}`.toUpperCase();
}
