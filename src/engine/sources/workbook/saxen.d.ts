// The package has no types. These are the parts that Varve uses.
declare module "saxen" {
  export class Parser {
    on(event: "openTag", handle: (name: string, attributes: () => Record<string, string>) => void): this;
    on(event: "closeTag" | "text" | "cdata", handle: (text: string) => void): this;
    on(event: "error" | "warn", handle: (error: Error) => void): this;
    write(xml: string): this;
    end(): unknown;
  }
}
