// Builds the page. Strings only ever become text nodes.

/** `el("p.note", {title: "x", onclick}, "text", child)`. Null and false attributes and children are left out. */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) fragment.append(child);
  node.replaceChildren(fragment);
  return node;
}

export const button = (label, onclick, kind = "plain") => el(`button.${kind}`, { type: "button", onclick }, label);

export const labelled = (label, control) => el("label.field", {}, el("span", {}, label), control);

export const failure = (error) => el("p.notice.bad", { role: "alert" }, error.message);

export const disclosure = (title, ...content) => el("details.more", {}, el("summary", {}, title), content);

/** A box that scrolls, also from the keyboard. */
export const scroller = (label, content) =>
  el("div.scroller", { role: "group", "aria-label": label, tabindex: 0 }, content);

/** `choices` are pairs of a value and a label. */
export function setOptions(select, choices, chosen) {
  fill(select, choices.map(([value, label]) => el("option", { value, selected: value === chosen }, label)));
}

/** Tells a screen reader. */
export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

/** Moves the focus among a container's items with the arrow keys, Home and End. */
export function arrowKeys(container, selector, [back, forward], onMove = () => {}) {
  container.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const items = [...container.querySelectorAll(selector)];
    const at = items.indexOf(document.activeElement);
    const target = items[{ [back]: at - 1, [forward]: at + 1, Home: 0, End: items.length - 1 }[event.key]];
    if (!target) return;
    event.preventDefault();
    for (const item of items) item.tabIndex = item === target ? 0 : -1;
    target.focus();
    onMove(target);
  });
}

/** Each call of the result starts a round, and returns a test of whether that round is still the newest. */
export function rounds() {
  let newest = 0;
  return () => {
    const mine = ++newest;
    return () => mine === newest;
  };
}
