/** Rows in files. */
export interface FileOptions {
  /** One path or several. The extension says the format. */
  readonly file: string | readonly string[];
}
