import { WriteStream } from "node:tty";
import picocolors from "picocolors";

/** Each style takes text that is already `printable`, and does not change its width. */
export type Styles = Record<"error" | "warning" | "success" | "header" | "faint", (text: string) => string>;

/** The styles for one stream. They leave text as it is if the stream should have no colour. */
export function stylesFor(stream: { readonly isTTY?: boolean }): Styles {
  const { NO_COLOR, FORCE_COLOR } = process.env;
  // Node judges `TERM` and the value of `FORCE_COLOR`. It would let that override `NO_COLOR`, and print a warning.
  const enabled = !NO_COLOR && Boolean(stream.isTTY || FORCE_COLOR) && WriteStream.prototype.hasColors();
  const { red, yellow, green, bold, dim } = picocolors.createColors(enabled);
  return { error: red, warning: yellow, success: green, header: bold, faint: dim };
}
