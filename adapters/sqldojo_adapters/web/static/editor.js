// A plain text area over a coloured copy of its text, so that undo, selection and screen readers all work.

import { el, fill } from "./dom.js";
import { highlight } from "./highlight.js";

export function sqlEditor(attributes, text) {
  const copy = el("pre", { "aria-hidden": "true" });
  const input = el("textarea", { ...attributes, spellcheck: "false", autocapitalize: "off", autocorrect: "off" });
  // The last line break keeps room for a caret on an empty last line.
  const paint = () => fill(copy, highlight(input.value), "\n");
  input.value = text;
  input.addEventListener("input", paint);
  paint();
  return { input, node: el("div.editor", {}, copy, input) };
}
