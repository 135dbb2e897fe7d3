/** For `hdfs://`, `webhdfs://` and `swebhdfs://`. */
export interface HdfsOptions {
  readonly endpoint?: string;
}
