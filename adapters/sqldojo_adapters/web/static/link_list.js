// The sidebar's list of links, with its pager.

import { arrowKeys, button, el, failure, fill } from "./dom.js";

const TYPING_PAUSE_MS = 200;

export function searchBox(label, onSearch) {
  let timer;
  function oninput() {
    clearTimeout(timer);
    timer = setTimeout(onSearch, TYPING_PAUSE_MS);
  }
  return el("input", { type: "search", "aria-label": label, placeholder: label, maxlength: 200, oninput });
}

export class LinkList {
  #list;
  #note = el("span", { role: "status" });
  #problem = el("div");
  #current = null;
  #buttons;

  /** `onTurn` is called with -1 or 1. */
  constructor(label, onTurn) {
    this.#list = el("ul.links", { "aria-label": label });
    arrowKeys(this.#list, "a", ["ArrowUp", "ArrowDown"]);
    this.#buttons = [
      ["‹", "Previous page", -1],
      ["›", "Next page", 1],
    ].map(([sign, ariaLabel, by]) => {
      const turn = button(sign, () => turn.ariaDisabled === "true" || onTurn(by), "quiet");
      return Object.assign(turn, { ariaLabel, ariaDisabled: "true" });
    });
    this.node = el("div.link-list", {}, this.#problem, this.#list, el("div.pager", {}, this.#note, this.#buttons));
  }

  /** Each item has a `key`, an `href`, a `title`, a `badge` and a `detail`. */
  show(items, { note, hasPrevious, hasNext }) {
    const entry = ({ key, href, title, badge, detail }) =>
      el("a", { href, "data-key": key }, el("span.name", { title }, title), badge, el("span.detail", {}, detail));
    fill(this.#problem);
    fill(this.#list, items.map((item) => el("li", {}, entry(item))));
    this.#list.scrollTop = 0;
    this.#note.textContent = note;
    this.#buttons[0].ariaDisabled = String(!hasPrevious);
    this.#buttons[1].ariaDisabled = String(!hasNext);
    this.mark(this.#current);
  }

  fail(error) {
    this.show([], { note: "" });
    fill(this.#problem, failure(error));
  }

  /** Marks the open item, and makes it the list's one stop for the Tab key. */
  mark(key) {
    this.#current = key;
    const links = [...this.#list.querySelectorAll("a")];
    const open = links.find((item) => item.dataset.key === String(key));
    for (const item of links) {
      item.ariaCurrent = item === open ? "true" : null;
      item.tabIndex = item === (open ?? links[0]) ? 0 : -1;
    }
    if (!open) return;
    // Not scrollIntoView, which would also move the point that the Tab key starts from.
    const top = open.offsetTop - this.#list.scrollTop;
    if (top < 0 || top + open.offsetHeight > this.#list.clientHeight) {
      this.#list.scrollTop = open.offsetTop - this.#list.clientHeight / 2;
    }
  }
}
