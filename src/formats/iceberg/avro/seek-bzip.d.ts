declare module "seek-bzip" {
  interface Input {
    read(target: Uint8Array, offset: number, length: number): number;
    readByte(): number;
  }
  const bzip: { decode(input: Input, output: { writeByte(byte: number): void }): void };
  export default bzip;
}
