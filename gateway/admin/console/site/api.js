// The admin API. The token stays in this tab's storage, so no cookie can be sent on a stranger's behalf.

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  clear: () => sessionStorage.removeItem("token"),
};

export async function call(method, path, body) {
  const response = await fetch(`../v1/${path}`, {
    method,
    headers: { Authorization: `Bearer ${token.get()}` },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const problem = await response.json().catch(() => ({}));
  throw Object.assign(new Error(problem.detail ?? `the gateway answered ${response.status}`), { status: response.status });
}

export async function list(path, query = {}) {
  const items = [];
  for (let after = ""; after !== undefined; ) {
    const page = await call("GET", `${path}?${new URLSearchParams({ ...query, limit: 1000, after })}`);
    items.push(...page.items);
    items.warning ??= page.warning;
    after = page.next;
  }
  return items;
}
