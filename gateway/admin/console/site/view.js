// Building blocks of pages. Text enters the document only through append, which never parses it.

const MAX_ROWS = 100;

export const byId = (id) => document.getElementById(id);

export function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

export const heading = (title, note) => el("h2", {}, title, " ", el("small", {}, note));
export const state = (name, note = "") => el("span", { className: `state ${name}` }, name.replace("_", " ") + note);
export const clock = (time) => el("time", { title: time }, new Date(time).toLocaleTimeString());
export const amount = (seconds) => el("span", { className: "amount" }, duration(seconds));
export const age = (time) => amount(Math.max(0, (Date.now() - new Date(time)) / 1000));

export function duration(seconds) {
  if (seconds < 0.0001) return `${Math.round(seconds * 1e6)} µs`;
  if (seconds < 0.01) return `${+(seconds * 1000).toFixed(1)} ms`;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${+seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${+(seconds / 3600).toFixed(1)} h`;
}

// table takes a function for each column's cells, under the column's title.
export function table(id, items, columns, empty = byId("filter").value ? "None that match the filter." : "None.") {
  if (items.length === 0) return el("p", { id, className: "card quiet" }, empty);
  const row = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
  const more = items.length - MAX_ROWS;
  return el("div", { id, className: "card" },
    el("table", {},
      el("thead", {}, row("th", Object.keys(columns))),
      el("tbody", {}, items.slice(0, MAX_ROWS).map((item) => row("td", Object.values(columns).map((cell) => cell(item)))))),
    more > 0 && el("p", { className: "quiet" }, `\u2003${more} more; the filter narrows the list.`));
}

export function facts(object) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const rows = Object.entries(object).map(([key, value]) => el("tr", {}, el("th", {}, key), el("td", {}, el("pre", {}, text(value)))));
  return el("div", { className: "card" }, el("table", {}, rows));
}

export function filtered(items) {
  const wanted = byId("filter").value.trim().toLowerCase();
  return items.filter((item) => Object.values(item).some((value) => typeof value === "string" && value.toLowerCase().includes(wanted)));
}

// button runs an action, and shows its failure. Its id lets it keep the focus when the page is redrawn.
export function button(id, label, action, className = "") {
  const onclick = async () => {
    try {
      const before = location.hash;
      await action();
      if (location.hash === before) dispatchEvent(new Event("refresh"));
    } catch (error) {
      show("That did not work", el("p", {}, error.message));
    }
  };
  return el("button", { id, className, onclick }, label);
}

export function show(title, ...content) {
  byId("details").replaceChildren(heading(title), ...content);
  byId("dialog").showModal();
}

// A session's or statement's id begins with its engine's, so its end is what tells it apart.
export const inspect = (kind, id, ...content) => button(`show-${id}`, id.slice(-12), () => show(`${kind} ${id}`, ...content.map((make) => make())), "link");
