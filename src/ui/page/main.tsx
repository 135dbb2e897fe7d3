import { render } from "preact";
import { useEffect } from "preact/hooks";
import { Link, useAddress } from "./parts/address.js";
import { Answered, useAnswer } from "./parts/answer.js";
import { TableList } from "./views/table-list.js";
import { TablePage } from "./views/table-page.js";

function App() {
  const address = useAddress();
  const list = useAnswer("tables", {}, address.table === undefined);
  const table = address.table ?? (list.answer?.isOne ? list.answer.tables[0]!.name : undefined);
  useEffect(() => {
    document.title = [address.view, table, "Varve"].filter(Boolean).join(" · ");
  }, [table, address.view]);
  return (
    <>
      <header class="top">
        <Link to={{}} class="brand">
          <img src="icon.svg" alt="" width="18" height="18" />
          Varve
        </Link>
        {table !== undefined && list.answer?.isOne === false && <Link to={{}}>All tables</Link>}
        <span class="quiet">Read-only · times are UTC</span>
      </header>
      <main>
        {table === undefined ? (
          <Answered state={list} loading="Looking for tables">
            {({ tables }) => <TableList tables={tables} />}
          </Answered>
        ) : (
          <TablePage key={table} table={table} />
        )}
      </main>
    </>
  );
}

render(<App />, document.body);
