/** A range of a text, in bytes. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A replacement that is costly to make is a function, which may also decline to give one. */
export type Replacement = string | (() => string | undefined);

/** Replacements for ranges of a text, by the range. A later one for the same range takes the place of an earlier one. */
export class TextEdits {
  readonly #edits = new Map<string, Span & { readonly text: Replacement }>();

  get size(): number {
    return this.#edits.size;
  }

  set({ start, end }: Span, text: Replacement): void {
    this.#edits.set(`${start} ${end}`, { start, end, text });
  }

  /** A range of the text with the edits of each layer. Where two replace the same range, the earlier layer wins. */
  static apply(bytes: Buffer, { start, end }: Span, ...layers: readonly TextEdits[]): string {
    const edits = layers
      .flatMap((layer) => [...layer.#edits.values()])
      .filter((edit) => edit.start >= start && edit.end <= end)
      .sort((a, b) => a.start - b.start || a.end - b.end);
    const pieces: string[] = [];
    let done = start;
    for (const edit of edits) {
      const text = edit.start < done ? undefined : typeof edit.text === "string" ? edit.text : edit.text();
      if (text === undefined) continue;
      // A quote can touch a keyword, as in `BETWEEN'a'`, but the word that replaces it cannot.
      const touches = /\w/.test(bytes.toString("latin1", Math.max(edit.start - 1, 0), edit.start));
      pieces.push(bytes.toString("utf8", done, edit.start), touches ? " " : "", text);
      done = edit.end;
    }
    return pieces.join("") + bytes.toString("utf8", done, end);
  }
}
