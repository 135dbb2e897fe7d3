import type { TableConfiguration } from "../../model/table/configuration.js";
import { quoted } from "../../util/errors.js";
import { dottedName, fieldsById, walkFields } from "../../model/types/schema.js";
import {
  childrenOf,
  isStoredId,
  mapChildren,
  type Field,
  type PrimitiveType,
  type Schema,
} from "../../model/types/types.js";
import { carrySchema, pairFields, refusal, REWRITE, type MirrorTypes } from "../mirror-translation.js";
import type { FileSchema, OwnerFiles, Translation } from "../mirror.js";

const TYPES: MirrorTypes = {
  format: "iceberg",
  refused: ["variant", "void"],
  storedAlike: { byte: "int", short: "int" },
};

/** Under column mapping Delta keeps assigning ids to new columns, so the ids that Varve adds start far above those. */
const FIRST_SPARE_ID = 1_000_000;

/** Translates a Delta table's configuration to Iceberg. `before` is the mirror's current configuration. */
export function translate(
  owner: TableConfiguration,
  ownerFiles: OwnerFiles,
  before: TableConfiguration | undefined,
): Translation {
  const { shapes } = ownerFiles;
  const { carried, schema: typed, notes } = carrySchema(owner.schema, TYPES);
  const schema = withIds(typed, owner.layout.writesFieldIds, shapes, before);
  const pairs = pairFields(carried, schema);
  if (fieldsById(schema).size < pairs.length) throw refusal("the files give two columns one field id", REWRITE);
  const partitioned = owner.spec.fields.map(({ sourceId }) => sourceId);
  const partitioning = owner.spec.fields.map((field) => {
    const { twin } = pairs.find((pair) => pair.field.id === field.sourceId)!;
    return { ...field, sourceId: twin.id, type: twin.type as PrimitiveType };
  });

  const nameMapping = new Map(pairs.map(({ twin }) => [twin.id, [twin.physicalName]]));
  for (const shape of shapes) {
    // Iceberg's readers use the name mapping only for a file that has no field ids at all.
    const matching = { matchBy: "id", ...(!shape.hasIds && { nameMapping }) } as const;
    const column = shape.misreadColumn(carried, schema, partitioned, matching);
    if (column !== undefined) {
      throw refusal(`${shape.file.location} holds column ${column} under another field id or name`, REWRITE);
    }
    const unnumbered = pairs.find(({ field, twin }) => {
      const stored = shape.stored.get(field.id);
      return shape.hasIds && stored && !partitioned.includes(field.id) && stored.id !== twin.id;
    });
    if (unnumbered) {
      throw refusal(
        `${shape.file.location} has field ids, but none for ${quoted(dottedName(unnumbered.path))}, so Iceberg's ` +
          "readers would not find it. Delta's column mapping gives none to the elements of lists and maps",
      );
    }
  }
  const widened = ownerFiles.checkStoredTypes(carried, partitioned);
  return { carried, schema, mapping: "id", partitioning, widened, notes };
}

/**
 * Assigns field ids. An id that the table or its files record is kept. Other fields keep the id that they have in the
 * mirror, or get one that was never used.
 */
function withIds(
  schema: Schema,
  mapped: boolean,
  shapes: readonly FileSchema[],
  before: TableConfiguration | undefined,
): Schema {
  const recorded = new Map<number, number>();
  for (const { field } of walkFields(schema)) {
    const inFiles = shapes.map(({ stored }) => stored.get(field.id)?.id).find((id) => id !== undefined);
    const id = mapped && isStoredId(field.id) ? field.id : inFiles;
    if (id !== undefined) recorded.set(field.id, id);
  }
  const names = before?.layout.nameMapping ?? new Map<number, readonly string[]>();
  let last = [...recorded.values(), ...names.keys()].reduce((a, b) => Math.max(a, b), mapped ? FIRST_SPARE_ID : 0);
  // Siblings come before their children, as Varve numbers them when a table turns column mapping on.
  const number = (fields: Schema, earlier: Schema): Field[] =>
    fields
      .map((field) => {
        const old = earlier.find(({ id }) => names.get(id)?.includes(field.physicalName));
        return { field, old, id: recorded.get(field.id) ?? old?.id ?? ++last };
      })
      .map(({ field, old, id }) => {
        const children = number(childrenOf(field.type), old ? childrenOf(old.type) : []).reverse();
        return { ...field, id, type: mapChildren(field.type, () => children.pop()!) };
      });
  return number(schema, before?.schema ?? []);
}
