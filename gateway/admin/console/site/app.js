// Signing in, moving between pages, and keeping the live ones fresh.

import { token } from "./api.js";
import { pages } from "./pages.js";
import { byId } from "./view.js";

const REFRESH_MILLIS = 2000;

let drawing = 0; // the number of the latest draw; an answer to an earlier one is dropped
let timer;
let pressed = false;

function report(message) {
  Object.assign(byId("problem"), { textContent: message, hidden: !message });
}

// place is the page's name, and what follows it after a slash.
function place() {
  const parts = location.hash.split("/");
  return pages.has(parts[0]) ? parts : ["#activity"];
}

async function draw() {
  const turn = ++drawing;
  clearTimeout(timer);
  const signedIn = token.get() !== null;
  byId("sign-in").hidden = signedIn;
  byId("signed-in").hidden = !signedIn;
  if (!signedIn) return byId("page").replaceChildren();

  const [name, argument] = place();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === name ? "page" : null;
  const page = pages.get(name);
  try {
    const content = await page.draw(argument);
    if (turn !== drawing) return;
    if (!pressed || !page.live) {
      const focused = document.activeElement?.id;
      byId("page").replaceChildren(...content);
      if (focused) byId(focused)?.focus({ preventScroll: true });
    }
    report("");
  } catch (error) {
    if (turn !== drawing) return;
    if (error.status === 401 || error.status === 403) return signOut(error.message);
    report(`This page is out of date: ${error.message}`);
  }
  if (page.live) timer = setTimeout(tick, REFRESH_MILLIS);
}

// A redraw would take away text that is being copied.
function tick() {
  if (document.hidden || getSelection().toString()) timer = setTimeout(tick, REFRESH_MILLIS);
  else draw();
}

function signOut(reason) {
  token.clear();
  byId("dialog").close();
  byId("details").replaceChildren();
  report(reason);
  draw();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  token.set(byId("token").value.trim());
  byId("token").value = "";
  draw();
};
byId("sign-out").onclick = () => signOut("");
byId("filter").oninput = () => pages.get(place()[0]).unfiltered || draw();
// Nor may a button be replaced between its press and its release.
addEventListener("pointerdown", (event) => (pressed = event.button === 0));
for (const event of ["pointerup", "pointercancel", "blur"]) addEventListener(event, () => (pressed = false));
for (const event of ["hashchange", "refresh"]) addEventListener(event, draw);
draw();
