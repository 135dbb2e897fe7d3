// The package gives no types for this entry point, which exports what its main one does.
declare module "roaring-wasm/browser" {
  export * from "roaring-wasm";
}
