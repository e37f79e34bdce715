// Keeps a page up to date, and applies its filters as they are typed.

import { find, load, morph, sleep, untilVisible } from "./dom.js";
import { followLog } from "./log.js";

const INTERVAL = 2000;
/** Rows do not move from under a pointer that has moved within this long. */
const AIMING = 1200;
const TYPING = 250;

let isPaused = false;
let pointedAt = -AIMING;
let latest = 0;

export async function keepLive() {
  const button = find("#live");
  if (!button) return;
  showStanding(true);
  button.addEventListener("click", () => {
    isPaused = !isPaused;
    showStanding(true);
  });
  document.addEventListener("pointermove", () => (pointedAt = performance.now()));
  for (let took = 0; ; ) {
    // A center that is slow is asked less often.
    await sleep(INTERVAL + Math.min(5 * took, 10 * INTERVAL));
    await untilVisible();
    const began = performance.now();
    if (!isBusy()) await refresh(isBusy);
    took = performance.now() - began;
  }
}

/** @param {() => boolean} isUnwelcome */
export async function refresh(isUnwelcome = () => false) {
  const turn = ++latest;
  const page = await load(location.href);
  showStanding(page !== null);
  if (!page || turn !== latest || isUnwelcome()) return;
  for (const selector of ["main[data-live]", ".zone"]) {
    const [old, fresh] = [find(selector), find(selector, page)];
    if (old && fresh) morph(old, fresh);
  }
  document.title = page.title;
  followLog();
}

export function filterAsTyped() {
  let timer = 0;
  /** @param {Event} event */
  const apply = (event) => {
    const form = event.target instanceof Element ? event.target.closest("form.filters") : null;
    if (!(form instanceof HTMLFormElement)) return;
    event.preventDefault();
    const filled = [...new FormData(form)].map(([name, value]) => [name, String(value)]).filter(([, value]) => value);
    const address = new URL(location.pathname, location.href);
    address.search = new URLSearchParams(filled).toString();
    history.replaceState(null, "", address);
    refresh();
  };
  document.addEventListener("submit", apply);
  document.addEventListener("input", (event) => {
    clearTimeout(timer);
    // Half of a name or a time would only be refused, so those wait for Enter.
    const isWhole = event.target instanceof Element && event.target.matches("select, [name=search], [name=uri]");
    const isCleared = event.target instanceof HTMLInputElement && !event.target.value;
    if (isWhole || isCleared) timer = setTimeout(apply, event.target instanceof HTMLSelectElement ? 0 : TYPING, event);
  });
}

/** Whether the reader is in the middle of something that a change would upset. */
function isBusy() {
  const isSelecting = getSelection()?.type === "Range";
  const isAiming = performance.now() - pointedAt < AIMING && find("[data-row]:hover") !== null;
  return isPaused || isSelecting || isAiming || find(":popover-open, .box :checked") !== null;
}

/** @param {boolean} isAnswered */
function showStanding(isAnswered) {
  const button = find("#live");
  if (!button) return;
  const [word, tone] = isPaused ? ["Paused", "paused"] : isAnswered ? ["Live", "live"] : ["Offline", "lost"];
  button.textContent = word;
  button.className = `plain ${tone}`;
}
