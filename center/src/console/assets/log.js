// Opens a log at its failing line, and adds the lines that are still being written.

import { find, load, sleep, untilVisible } from "./dom.js";

const RETRY = 2000;
/** How near to its end, in pixels, a log must be scrolled to follow new lines. */
const NEAR_END = 40;

/** @type {HTMLElement | null} */
let followed = null;

export async function followLog() {
  const log = find(".log");
  if (log === followed) return markFailing();
  followed = log;
  if (!log) return;
  const failing = find("#failing", log);
  log.scrollTop = failing ? failing.offsetTop - log.clientHeight / 2 : log.scrollHeight;
  while (log.isConnected && log.dataset.tail) {
    await untilVisible();
    const page = await load(log.dataset.tail);
    const more = page && find(".log", page);
    if (!more) {
      await sleep(RETRY);
      continue;
    }
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_END;
    log.append(...more.children);
    if (isAtEnd) log.scrollTop = log.scrollHeight;
    if (more.dataset.tail) log.dataset.tail = more.dataset.tail;
    else delete log.dataset.tail;
    markFailing();
  }
}

/** The center marks it in a log that had failed already. This is for one that fails while it is watched. */
function markFailing() {
  const failing = [...document.querySelectorAll(".log .error")].at(-1);
  if (!failing || !find("#ending.bad")) return;
  find("#failing")?.removeAttribute("id");
  failing.id = "failing";
  const link = find("#to-failing");
  if (link instanceof HTMLAnchorElement) link.hash = "failing";
}
