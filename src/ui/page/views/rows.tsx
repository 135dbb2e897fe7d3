import { Field, Form, Link } from "../parts/address.js";
import { Answered, useAnswer } from "../parts/answer.js";
import { Empty } from "../parts/pieces.js";
import { RowGrid } from "../parts/row-grid.js";
import { formatTime, versionName } from "../parts/text.js";
import { AT_HINT, type ViewProps } from "./view.js";

/** `head` is optional, because earlier versions may be readable when the newest is not. */
export function Rows({ address, head }: Pick<ViewProps, "address"> & Partial<ViewProps>) {
  const { table, view, at, pin, where, offset } = address;
  const state = useAnswer("rows", { table, at, pin, where, offset });
  return (
    <>
      <Form keep={{ table, view }} action="Show">
        <Field name="where" label="Filter" hint="a condition in SQL, such as amount > 100" isWide />
        <Field name="at" label="As of" hint={AT_HINT} />
      </Form>
      <Answered state={state} loading="Reading rows">
        {(page) => (
          <>
            <p class="quiet">
              {versionName(page.of, true)}, of {formatTime(page.of.time)}.{" "}
              {head && page.of.at !== head.at && <Link to={{ table, view, where, pin: head.at }}>Show the newest</Link>}
            </p>
            {page.rows.length > 0 ? (
              <RowGrid address={address} pinned={{ pin: page.of.at }} page={page} />
            ) : (
              <Empty>
                {offset
                  ? "There are no more rows."
                  : where
                    ? "No row matches the filter."
                    : "This version has no rows."}
              </Empty>
            )}
          </>
        )}
      </Answered>
    </>
  );
}
