// A Durable Object's storage on SQLite's own WebAssembly build, for tests that need no workerd.

import initSqlite from "@sqlite.org/sqlite-wasm";

const { oo1 } = await initSqlite();

/** workerd gives every integer as a double, however large. */
const asWorkerdGives = (row) =>
  Object.fromEntries(
    Object.entries(row).map(([name, value]) => [
      name,
      typeof value === "bigint" ? Number(value) : value,
    ]),
  );

/** Empty, and in memory. Its alarm never rings. */
export function sqliteStorage() {
  const database = new oo1.DB();
  return {
    sql: {
      exec(sql, ...bind) {
        const rows = database.exec({ sql, bind, rowMode: "object", returnValue: "resultRows" });
        return { toArray: () => rows.map(asWorkerdGives) };
      },
    },
    transactionSync: (work) => database.transaction(() => work()),
    setAlarm: async () => undefined,
  };
}
