import { alterTable, dropFeature, dropRef, setRef } from "../definitions/alter-table.js";
import { createNamespace, dropNamespace, dropTable, use } from "../definitions/namespaces.js";
import { renameTable } from "../definitions/rename.js";
import * as show from "../definitions/show.js";
import { createView, dropView } from "../definitions/views.js";
import type { AlterTable } from "../parser/alter-table.js";
import type { CreateTable } from "../parser/create-table.js";
import type { Inspection } from "../parser/inspection.js";
import type { ObjectStatement } from "../parser/objects.js";
import { historyOf } from "../metadata/common-metadata.js";
import { done } from "../session/results.js";
import { create } from "./create-statement.js";
import { outsideTransaction, type Runners } from "./family.js";

export const DEFINITION_RUNNERS: Runners<CreateTable | AlterTable | ObjectStatement | Inspection> = {
  "create table": outsideTransaction("CREATE", create),
  "drop table": outsideTransaction("DROP TABLE", dropTable),
  "alter table": alterTable,
  "rename table": outsideTransaction("RENAME TO", renameTable),
  "drop feature": outsideTransaction("DROP FEATURE", dropFeature),
  "set ref": outsideTransaction("A change to a branch or tag", setRef),
  "drop ref": outsideTransaction("A change to a branch or tag", dropRef),

  "create namespace": outsideTransaction("CREATE NAMESPACE", createNamespace),
  "drop namespace": outsideTransaction("DROP NAMESPACE", dropNamespace),
  use,
  "create view": createView,
  "drop view": dropView,
  set: show.set,
  reset({ key }, { settings }) {
    if (key === undefined) settings.values.clear();
    else settings.values.delete(key);
    return done(`Reset ${key ?? "every setting"}.`);
  },

  "show tables": show.showTables,
  "show views": show.showViews,
  "show namespaces": show.showNamespaces,
  "show properties": show.showProperties,
  "show create": show.showCreate,
  "show columns": show.showColumns,
  "show partitions": show.showPartitions,
  describe: show.describe,
  "describe detail": show.describeDetail,
  "describe history": async ({ name, limit }, { warehouse }) => historyOf(await warehouse.open(name), limit),
};
