// Has the center draw the task form again as it is filled in: its next slots, and the inputs of the chosen handler.

import { find, load, morph } from "./dom.js";

const TYPING = 200;

export function previewAsTyped() {
  const form = find("#task-form");
  if (!(form instanceof HTMLFormElement)) return;
  let [timer, latest, needsInputs] = [0, 0, false];
  const redraw = async () => {
    const turn = latest;
    const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
    const page = await load(location.href, { method: "POST", body });
    if (!page || turn !== latest) return;
    for (const selector of needsInputs ? ["#preview", "#handler"] : ["#preview"]) {
      const [old, fresh] = [find(selector), find(selector, page)];
      if (old && fresh) morph(old, fresh);
    }
    needsInputs = false;
  };
  /** @param {Event} event */
  const schedule = ({ target }) => {
    needsInputs ||= target instanceof Element && target.matches("[name=app], [name=call]");
    latest += 1;
    clearTimeout(timer);
    timer = setTimeout(redraw, target instanceof HTMLSelectElement ? 0 : TYPING);
  };
  form.addEventListener("input", schedule);
  form.addEventListener("change", schedule);
}
