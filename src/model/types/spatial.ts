/** The ways to draw a geography's edges, in the order of their numbers in Parquet. */
export const EDGE_ALGORITHMS = ["spherical", "vincenty", "thomas", "andoyer", "karney"] as const;

/** Longitude and latitude on WGS 84. */
export const DEFAULT_CRS = "OGC:CRS84";

/**
 * What makes a binary column a `geometry`, or with an algorithm a `geography`. Its values are well-known binary.
 *
 * Varve keeps the bytes exactly. It does not check or convert coordinates, and neither records nor uses bounding boxes.
 */
export interface Spatial {
  /** The coordinate reference system. */
  readonly crs: string;
  readonly algorithm?: (typeof EDGE_ALGORITHMS)[number];
}

export function spatialName({ algorithm }: Spatial): "geometry" | "geography" {
  return algorithm ? "geography" : "geometry";
}

/** As Iceberg's schemas spell it, and Varve's too. */
export function formatSpatial(spatial: Spatial): string {
  const { crs, algorithm } = spatial;
  if (crs === DEFAULT_CRS && (algorithm ?? "spherical") === "spherical") return spatialName(spatial);
  return `${spatialName(spatial)}(${algorithm ? `${crs}, ${algorithm}` : crs})`;
}

/** Undefined if the text is no such type. */
export function parseSpatial(text: string): Spatial | undefined {
  const [, name, parameters = ""] = /^(geometry|geography)\s*(?:\(([^)]*)\))?$/i.exec(text.trim()) ?? [];
  if (name === undefined) return undefined;
  if (name.toLowerCase() === "geometry") return { crs: parameters.trim() || DEFAULT_CRS };
  const [crs, edges, ...more] = parameters.split(",").map((part) => part.trim());
  const algorithm = EDGE_ALGORITHMS.find((it) => it === (edges || "spherical").toLowerCase());
  return algorithm && more.length === 0 ? { crs: crs || DEFAULT_CRS, algorithm } : undefined;
}
