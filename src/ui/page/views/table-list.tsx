import { PAGE_SIZE, type TableList as Listed } from "../../shared/protocol.js";
import { go, Link, useAddress } from "../parts/address.js";
import { useAnswer } from "../parts/answer.js";
import { Command, Empty, Grid, Pager, Text } from "../parts/pieces.js";
import { age, byteSize, counted, formatTime, number } from "../parts/text.js";

export function TableList({ tables }: Pick<Listed, "tables">) {
  const address = useAddress();
  const words = (address.search ?? "").toLowerCase().split(/\s+/);
  const found = tables.filter(({ name }) => words.every((word) => name.toLowerCase().includes(word)));
  const offset = Number(address.offset ?? 0);
  const shown = found.slice(offset, offset + PAGE_SIZE);
  return (
    <>
      <div class="title">
        <h1>Tables</h1>
        <p class="quiet">{counted(tables.length, "table")}</p>
      </div>
      {tables.length === 0 ? (
        <Empty>
          There are no tables here yet. This would make one:
          <Command text="varve write orders orders.csv" />
        </Empty>
      ) : (
        <div class="controls">
          <label class="wide">
            Search
            <input
              type="search"
              value={address.search ?? ""}
              placeholder="part of a name"
              onInput={(event) => go({ search: event.currentTarget.value }, "replaceState")}
            />
          </label>
        </div>
      )}
      {tables.length > 0 && shown.length === 0 && <Empty>No table has such a name.</Empty>}
      {shown.length > 0 && (
        <Grid label="Tables" headings={["Name", "Format", "#Rows", "#Size", "#Files", "Last commit", "Due"]}>
          {shown.map(({ name, error }) => (
            <tr key={name}>
              <th scope="row">
                <Link to={{ table: name }}>
                  <Text>{name}</Text>
                </Link>
              </th>
              {error === undefined ? <Facts table={name} /> : <Failed message={error} />}
            </tr>
          ))}
        </Grid>
      )}
      {found.length > PAGE_SIZE && (
        <Pager address={address} shown={shown.length} hasMore={offset + PAGE_SIZE < found.length} noun="Tables" />
      )}
    </>
  );
}

function Facts({ table }: { table: string }) {
  const { answer, failure } = useAnswer("summary", { table });
  if (failure !== undefined) return <Failed message={failure} />;
  if (!answer)
    return (
      <td colSpan={6} class="loading">
        Reading…
      </td>
    );
  const tasks = [...new Set(answer.due.map(({ task }) => task))];
  return (
    <>
      <td class="format">{answer.format}</td>
      <td class="number">{number(answer.rows)}</td>
      <td class="number">{byteSize(answer.bytes)}</td>
      <td class="number">{number(answer.files)}</td>
      <td title={formatTime(answer.time)}>
        <Text>{answer.operation ?? "create"}</Text> <span class="quiet">{age(answer.time)}</span>
      </td>
      <td>
        {tasks.length > 0 ? (
          tasks.map((task) => <span class="badge warning">{task}</span>)
        ) : (
          <span class="quiet">nothing</span>
        )}
      </td>
    </>
  );
}

function Failed({ message }: { message: string }) {
  return (
    <td colSpan={6} class="wraps">
      <span class="badge damage">cannot be read</span> <span class="quiet">{message}</span>
    </td>
  );
}
