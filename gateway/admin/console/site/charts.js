// Latency by phase, and engines' timelines.

import { duration, el } from "./view.js";

const TITLES = { connect: "Connect", cold_start: "Cold start", warm_start: "Warm start", execution: "Execution", fetch: "Fetch" };
const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [220, 84, 40, 8, 68];

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// latency plots each timing against when it happened, on a logarithmic scale.
export function latency({ name, samples }) {
  const sorted = samples.map((sample) => sample.seconds).sort((a, b) => a - b);
  const quantile = (q) => duration(sorted[Math.ceil(q * sorted.length) - 1]);
  const summary = sorted.length ? `median ${quantile(0.5)} · p95 ${quantile(0.95)}` : "nothing yet";
  const caption = el("figcaption", {}, el("strong", {}, TITLES[name] ?? name), el("span", { className: "quiet" }, summary));
  return el("figure", { id: `latency-${name}`, className: "card" }, caption, sorted.length > 0 && plot(samples, sorted, summary));
}

function plot(samples, sorted, summary) {
  const power = (seconds) => Math.log10(Math.max(seconds, 1e-4));
  const low = Math.floor(power(sorted[0]));
  const high = Math.max(low + 1, Math.ceil(power(sorted.at(-1))));
  const now = Math.max(Date.now(), new Date(samples.at(-1).at));
  const span = Math.max(60_000, now - new Date(samples[0].at));
  const x = (at) => WIDTH - 4 - ((now - new Date(at)) / span) * (WIDTH - LEFT - 8);
  const y = (exponent) => BOTTOM - ((exponent - low) / (high - low)) * (BOTTOM - TOP);
  const ticks = [...new Set([low, Math.round((low + high) / 2), high])];
  return shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": summary },
    ...ticks.flatMap((tick) => [
      shape("line", { x1: LEFT, x2: WIDTH, y1: y(tick), y2: y(tick) }),
      shape("text", { x: LEFT - 4, y: y(tick) + 3, "text-anchor": "end" }, duration(10 ** tick)),
    ]),
    shape("text", { x: LEFT, y: HEIGHT - 3 }, `${duration(span / 1000)} ago`),
    shape("text", { x: WIDTH, y: HEIGHT - 3, "text-anchor": "end" }, "now"),
    ...samples.map((s) => shape("circle", { cx: x(s.at), cy: y(power(s.seconds)), r: 2.2 }, shape("title", {}, duration(s.seconds)))));
}

// timeline shows an engine's life so far, with each state as wide as it was long.
export function timeline({ history = [] }) {
  const spans = history.map((event, i) => {
    const end = history[i + 1]?.at ?? (event.state === "stopped" ? event.at : Date.now());
    const millis = Math.max(1, new Date(end) - new Date(event.at));
    const span = el("span", { className: `span ${event.state}`, title: `${event.state} for ${duration(millis / 1000)}. ${event.reason ?? ""}` });
    span.style.flexGrow = millis;
    return span;
  });
  return el("div", { className: "timeline", role: "img", ariaLabel: history.map((event) => event.state).join(", ") }, spans);
}
