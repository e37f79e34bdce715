// What the pages cannot do by themselves. They work without it, but for the reader's zone and what is live.

import { find, setCookie } from "./dom.js";
import { previewAsTyped } from "./form.js";
import { obeyKeys, selectRows } from "./keys.js";
import { filterAsTyped, keepLive, refresh } from "./live.js";
import { followLog } from "./log.js";

/** The center writes every time, so it is told the zone. */
function tellZone() {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  if (document.cookie.split("; ").includes(`tierce_zone=${encodeURIComponent(timeZone)}`)) return;
  setCookie("tierce_zone", timeZone);
  if (!find("main[data-live]") || document.body.dataset.zone === timeZone) return;
  // A refresh keeps the lines of a log, and their times with them.
  if (find(".log")) location.reload();
  else refresh();
}

function offerThemes() {
  find("#theme")?.addEventListener("click", () => {
    const root = document.documentElement;
    const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme || usual) === "dark" ? "light" : "dark";
    root.dataset.theme = next === usual ? "" : next;
    setCookie("tierce_theme", root.dataset.theme);
  });
}

/** A link that is opened in another tab signs this one in too. */
function noticeSignIn() {
  addEventListener("focus", async () => {
    const answer = find("#sign-in") && (await fetch(location.href, { method: "HEAD" }));
    if (answer?.redirected) location.replace(answer.url);
  });
}

document.documentElement.classList.add("scripted");
tellZone();
offerThemes();
find("#notice")?.addEventListener("click", () => find("#notice")?.remove());
// On a phone the sections are a row that scrolls.
find(".side nav")?.scrollTo((find(".side [aria-current]")?.offsetLeft ?? 0) - innerWidth / 2, 0);
noticeSignIn();
obeyKeys();
selectRows();
filterAsTyped();
previewAsTyped();
followLog();
keepLive();
