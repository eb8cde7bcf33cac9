// Each page returns its content. The live ones are asked again every few seconds.

import { call, list } from "./api.js";
import { latency, timeline } from "./charts.js";
import { age, amount, button, clock, el, facts, filtered, heading, inspect, show, state, table } from "./view.js";

const newestFirst = (items, time) => items.toSorted((a, b) => new Date(b[time]) - new Date(a[time]));
const who = (item) => (item.user === item.authenticated_user ? item.user : `${item.user} (by ${item.authenticated_user})`);

const stop = (label, path, id, question) =>
  button(`stop-${id}`, label, () => confirm(question) && call("DELETE", `${path}/${encodeURIComponent(id)}`));

const statementColumns = {
  Id: (s) => inspect("Statement", s.operation, () => facts(s)),
  User: who,
  Pool: (s) => s.pool,
  SQL: (s) => el("code", { title: s.text }, s.text),
  State: (s) => state(s.state),
  Time: (s) => amount(s.seconds),
};

async function activity() {
  const [phases, running, ended, sessions, blocks] = await Promise.all([
    call("GET", "latency"), list("statements"), list("statements", { ended: true }), list("sessions"), list("blocks"),
  ]);
  const warning = running.warning ?? ended.warning ?? sessions.warning;
  const node = new Set([...running, ...sessions].map((item) => item.node)).size > 1 && { Node: (item) => item.node };
  return [
    ...(warning ? [el("p", { className: "notice" }, warning)] : []),
    ...blocks.map((b) => el("p", { className: "notice" }, `${b.actor} has blocked ${b.kind} ${b.name} until ${new Date(b.until).toLocaleString()}. ${b.reason ?? ""}`)),
    heading("Latency by phase", "this node's latest"),
    el("div", { className: "charts" }, phases.items.map(latency)),
    heading("Statements under way", running.length),
    table("running", filtered(running), {
      ...statementColumns,
      ...node,
      "Waiting for": (s) => [s.tasks > 0 && el("progress", { max: s.tasks, value: s.tasks_done ?? 0 }), s.detail],
      "": (s) => stop("Cancel", "statements", s.operation, `Cancel this statement of ${s.user}?`),
    }),
    heading("Sessions", sessions.length),
    table("sessions", newestFirst(filtered(sessions), "last_used_at"), {
      Id: (s) => inspect("Session", s.id, () => facts(s)),
      User: who,
      ...node,
      Client: (s) => s.client_address,
      Policy: (s) => s.policy,
      Pool: (s) => s.pool,
      Engine: (s) => el("code", {}, s.engine),
      Open: (s) => age(s.opened_at),
      Idle: (s) => age(s.last_used_at),
      "": (s) => stop("End", "sessions", s.id, `End this session of ${s.user}, and cancel its statements?`),
    }),
    heading("Recent statements"),
    table("ended", newestFirst(filtered(ended), "ended_at"), {
      ...statementColumns,
      Ended: (s) => clock(s.ended_at),
      Outcome: (s) => [s.layer, s.error].filter(Boolean).join(": ") || `${s.rows} ${s.rows === 1 ? "row" : "rows"}`,
    }),
  ];
}

async function showLog(id) {
  const log = await call("GET", `engines/${encodeURIComponent(id)}/log?lines=500`);
  show(`Log of engine ${id}`, el("p", { className: "quiet" }, log.note), el("pre", {}, log.text || "There are no lines here."));
}

// The frame's pages are the engine's. The sandbox keeps them from this page and its token.
async function sparkUI(id) {
  const heads = heading(`Spark UI of engine ${id}`, "served by the engine, so never enter a token in it");
  try {
    const { path } = await call("POST", `engines/${encodeURIComponent(id)}/ui`);
    return [heads, el("iframe", { id: "spark", title: "Spark UI", sandbox: "allow-scripts allow-forms", src: `..${path}jobs/` })];
  } catch (error) {
    if (error.status === 401) throw error;
    return [heads, el("p", { className: "notice" }, error.message)];
  }
}

function engineTable(id, engines, columns) {
  const events = (e) => table("events", e.history ?? [], { At: (h) => clock(h.at), State: (h) => state(h.state), Reason: (h) => h.reason });
  return table(id, newestFirst(filtered(engines), "created_at"), {
    Id: (e) => inspect("Engine", e.id, () => events(e), () => heading("Details"), () => facts({ ...e, history: `${e.history?.length} events` })),
    Pool: (e) => e.pool,
    Owner: (e) => (e.spare ? "(spare)" : e.owner),
    Timeline: timeline,
    ...columns,
    "": (e) => [
      e.state !== "stopped" && e.application_id && button(`spark-${e.id}`, "Spark UI", () => (location.hash = `#spark/${e.id}`)), " ",
      button(`log-${e.id}`, "Log", () => showLog(e.id)), " ",
      e.state !== "stopped" && stop("Stop", "engines", e.id, `Stop engine ${e.id} at once, failing its statements?`),
    ],
  });
}

async function engines() {
  const [pools, live, stopped] = await Promise.all([list("engine-pools"), list("engines"), list("engines", { state: "stopped" })]);
  const byPool = Map.groupBy(live, (e) => e.pool);
  const of = (pool) => byPool.get(pool.name) ?? [];
  return [
    heading("Pools", pools.length),
    table("pools", filtered(pools), {
      Name: (p) => p.name,
      Cluster: (p) => p.cluster,
      Engines: (p) => [el("progress", { max: p.max_engines, value: of(p).length }), `${of(p).length} of ${p.max_engines}`],
      Spares: (p) => `${of(p).filter((e) => e.spare).length} of ${p.spare_engines}`,
      Sessions: (p) => of(p).reduce((sum, e) => sum + e.sessions, 0),
      "Driver memory": (p) => p.driver_memory,
    }),
    heading("Engines", live.length),
    engineTable("engines", live, {
      State: (e) => state(e.state, e.draining ? ", draining" : ""),
      Sessions: (e) => e.sessions,
      Age: (e) => age(e.created_at),
      Application: (e) => e.application_id ?? e.history?.at(-1).reason,
    }),
    el("p", { className: "legend" }, ["starting", "active", "idle", "stopped"].map((name) => state(name))),
    heading("Recently stopped"),
    engineTable("stopped", stopped, { Reason: (e) => e.stop_reason }),
  ];
}

function route() {
  const answer = el("div", { id: "answer" });
  const field = (label, name, placeholder) => el("label", {}, label, el("input", { name, placeholder, required: name === "user" }));
  const onsubmit = async (event) => {
    event.preventDefault();
    const { groups, ...client } = Object.fromEntries(new FormData(event.target));
    if (groups.trim()) client.groups = groups.split(",").map((group) => group.trim());
    try {
      const { rules = [], notes = [], allowed, ...rest } = await call("POST", "route", client);
      answer.replaceChildren(
        ...notes.map((note) => el("p", { className: "notice" }, note)),
        heading(state(allowed ? "allowed" : "refused"), "by the configuration"), facts(rest), heading("Rules", "in the order tried"),
        table("rules", rules, { Type: (r) => r.kind, Name: (r) => r.name, Result: (r) => state(r.matched ? "matched" : "skipped"), Why: (r) => r.reason }));
    } catch (error) {
      answer.replaceChildren(el("p", { className: "notice" }, error.message));
    }
  };
  return [
    heading("What would a client get?"),
    el("form", { onsubmit }, field("User", "user", "alice"), field("Groups", "groups", "looked up"), field("Address", "address", "10.0.0.1"),
      field("JDBC URL", "url", "jdbc:hive2://host/db?key=value"), el("button", { id: "ask" }, "Route")),
    answer,
  ];
}

async function config() {
  const kinds = ["engine-pools", "catalogs", "kafka-clusters", "share-policies", "queue-mappings", "config-allowlists", "impersonation-rules"];
  const lists = await Promise.all(kinds.map((kind) => list(kind)));
  return [
    el("p", { className: "quiet" }, "Terraform owns the configuration, so it is read-only here."),
    ...kinds.flatMap((kind, i) => [
      heading(kind[0].toUpperCase() + kind.slice(1).replace("-", " "), lists[i].length),
      table(kind, filtered(lists[i]), {
        Name: (r) => button(`show-${kind}-${r.name}`, r.name, () => show(r.name, facts(r)), "link"),
        Attributes: ({ name, ...rest }) => el("pre", {}, Object.entries(rest).map(([key, value]) => `${key}=${JSON.stringify(value)}`).join("  ")),
      }),
    ]),
  ];
}

export const pages = new Map([
  ["#activity", { draw: activity, live: true }],
  ["#engines", { draw: engines, live: true }],
  ["#spark", { draw: sparkUI, unfiltered: true }],
  ["#route", { draw: route, unfiltered: true }],
  ["#config", { draw: config }],
]);
