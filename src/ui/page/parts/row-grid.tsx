import { Fragment } from "preact";
import type { Cell, Rows } from "../../shared/protocol.js";
import { Link, type Address } from "./address.js";
import { Pager, Text } from "./pieces.js";

const NUMERIC = /^(?:byte|short|int|long|float|double|decimal)\b/;
const CHANGES = new Map<Cell | undefined, readonly [label: string, look: string]>([
  ["insert", ["inserted", "added"]],
  ["delete", ["deleted", "removed"]],
  ["update_preimage", ["before", "removed"]],
  ["update_postimage", ["after", "added"]],
]);
/** A line shows no more of a value than this. The opened row has all of it. */
const [MAX_CHARACTERS, MAX_ITEMS] = [120, 8];

/** A page of rows. One of them can be opened, to show its values whole. `pinned` keeps other pages on the same version. */
export function RowGrid({ address, pinned, page }: { address: Address; pinned: Address; page: Rows }) {
  const { columns, rows } = page;
  const kind = page.from ? columns.findIndex(({ name }) => name === "_change_type") : -1;
  const shown = columns.flatMap((column, index) => (index === kind ? [] : { ...column, index }));
  const first = Number(address.offset ?? 0) + 1;
  return (
    <>
      <div class="card scrolls" role="region" aria-label="Rows" tabIndex={0}>
        <table class="rows">
          <thead>
            <tr>
              <th scope="col">Row</th>
              {page.from && <th scope="col">Change</th>}
              {shown.map(({ name, type = "" }) => (
                <th scope="col" class={NUMERIC.test(type) ? "number" : ""}>
                  <Text>{name}</Text>
                  <small title={type}>{type.replace(/<.*/s, "")}</small>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, index) => {
              const number = String(first + index);
              const [isOpen, change] = [address.row === number, CHANGES.get(row[kind])];
              return (
                <Fragment key={number}>
                  <tr class={change?.[1]}>
                    <td>
                      <Link to={{ ...address, row: isOpen ? undefined : number }} class="opener" isExpanded={isOpen}>
                        {number}
                      </Link>
                    </td>
                    {change && <td class="change">{change[0]}</td>}
                    {shown.map(({ type = "", index }) => (
                      <td class={NUMERIC.test(type) ? "number" : ""}>
                        <Brief cell={row[index]!} />
                      </td>
                    ))}
                  </tr>
                  {isOpen && (
                    <tr class="opened">
                      <td colSpan={columns.length + 1}>
                        <Whole cell={{ entries: shown.map(({ name, index }) => [name, row[index]!]) }} />
                      </td>
                    </tr>
                  )}
                </Fragment>
              );
            })}
          </tbody>
        </table>
      </div>
      <Pager address={{ ...address, ...pinned }} shown={rows.length} hasMore={page.hasMore} noun="Rows" />
    </>
  );
}

function Scalar({ cell, most = Infinity }: { cell: null | string | { readonly spelled: string }; most?: number }) {
  if (cell === null || cell === "") return <span class="absent">{cell === null ? "null" : "empty"}</span>;
  const text = typeof cell === "string" ? cell : cell.spelled;
  return (
    <>
      <Text>{text.slice(0, most).replace(/\p{Surrogate}$/u, "")}</Text>
      {text.length > most && <span class="absent">…</span>}
    </>
  );
}

const isNested = (cell: Cell): cell is Extract<Cell, { items: unknown } | { entries: unknown }> =>
  typeof cell === "object" && cell !== null && !("spelled" in cell);

/** A value on one line. */
function Brief({ cell }: { cell: Cell }) {
  if (!isNested(cell)) return <Scalar cell={cell} most={MAX_CHARACTERS} />;
  const members = "items" in cell ? cell.items.map((item) => [undefined, item] as const) : cell.entries;
  const [open, close] = "items" in cell ? "[]" : "{}";
  return (
    <>
      <span class="quiet">{open}</span>
      {members.slice(0, MAX_ITEMS).map(([key, value], index) => (
        <>
          <span class="quiet">
            {index > 0 && ", "}
            {key !== undefined && [<Brief cell={key} />, ": "]}
          </span>
          <Brief cell={value} />
        </>
      ))}
      <span class="quiet">
        {members.length > MAX_ITEMS && ", …"}
        {close}
      </span>
    </>
  );
}

function Whole({ cell }: { cell: Cell }) {
  if (!isNested(cell)) return <Scalar cell={cell} />;
  const members = "items" in cell ? cell.items.map((item, index) => [`[${index}]`, item] as const) : cell.entries;
  if (members.length === 0) return <Brief cell={cell} />;
  return (
    <dl class="tree">
      {members.map(([key, value]) => (
        <>
          <dt>
            <Whole cell={key} />
          </dt>
          <dd>
            <Whole cell={value} />
          </dd>
        </>
      ))}
    </dl>
  );
}
