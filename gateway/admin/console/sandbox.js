// A sandboxed page that touches storage or cookies throws. Spark's pages do, so they get ones that last as long as the page.
for (const name of ["localStorage", "sessionStorage"]) {
  const items = new Map();
  Object.defineProperty(window, name, {
    value: { getItem: (key) => items.get(key) ?? null, setItem: (key, value) => items.set(key, String(value)), removeItem: (key) => items.delete(key) },
  });
}
Object.defineProperty(document, "cookie", { get: () => "", set: () => {} });
