declare module "seek-bzip" {
  const bzip: { decode(input: { readByte(): number }, output: { writeByte(byte: number): void }): void };
  export default bzip;
}
