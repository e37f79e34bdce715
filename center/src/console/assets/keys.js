// The keyboard, and the selecting of rows.

import { find, inputs } from "./dom.js";

/** @type {Record<string, () => void>} */
const KEYS = {
  "/": () => find("main [type=search]")?.focus(),
  "?": () => find("#keys")?.togglePopover(),
  j: () => step(1),
  k: () => step(-1),
  p: () => find("#live")?.click(),
  x: () => find("[data-row]:focus-within [type=checkbox]")?.click(),
};

export function obeyKeys() {
  let last = "";
  document.addEventListener("keydown", (event) => {
    const field = find(":is(input:not([type=checkbox]), select, textarea):focus");
    if (event.key === "Escape") field?.blur();
    if (field || event.ctrlKey || event.metaKey || event.altKey || find("form:popover-open")) return;
    const section = find(`.side [data-key="${CSS.escape(event.key)}"]`);
    const act = last === "g" ? () => section?.click() : KEYS[event.key];
    last = event.key;
    if (!act) return;
    event.preventDefault();
    act();
  });
  // A dialog does not take the focus by itself. The event does not bubble.
  document.addEventListener("toggle", ({ target }) => {
    if (target instanceof HTMLElement && target.matches("form:popover-open")) {
      find("input:not([type=hidden]), select, textarea, button", target)?.focus();
    }
  }, true);
}

export function selectRows() {
  document.addEventListener("change", ({ target }) => {
    const [all] = inputs("#select-all");
    const [boxes, label] = [inputs(".box input"), find("#selected")];
    if (!all || !label) return;
    if (target === all) for (const box of boxes) box.checked = all.checked;
    const count = boxes.filter((box) => box.checked).length;
    all.checked = count > 0 && count === boxes.length;
    all.indeterminate = count > 0 && count < boxes.length;
    label.textContent = count > 0 ? `${count} selected` : "Select all";
  });
}

/** @param {number} by */
function step(by) {
  const rows = [...document.querySelectorAll("[data-row]")].filter((row) => row.checkVisibility());
  const current = rows.findIndex((row) => row.contains(document.activeElement));
  const row = rows[current < 0 ? 0 : current + by];
  if (row) find("a.main", row)?.focus();
}
