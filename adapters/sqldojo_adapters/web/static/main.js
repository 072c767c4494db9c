// Shows what the address names: a task to play, or a recorded episode.

import { link, readAddress } from "./address.js";
import { button, el, failure, fill, rounds } from "./dom.js";
import { LogBrowser } from "./log_browser.js";
import { play } from "./play.js";
import { replay } from "./replay.js";
import { get } from "./server.js";
import { TaskBrowser } from "./task_browser.js";
import { startTheme } from "./theme.js";

const [main, sidebar, browse, toPlay, toLog] = ["main", "sidebar", "browse", "to-play", "to-log"].map((id) =>
  document.getElementById(id),
);
const newRound = rounds();
let tasks, recordings, catalog;
/** The episode being played, which a visit to the log leaves open. */
let playing = null;
let shown = null;

async function route({ moveFocus = true, afresh = false } = {}) {
  const isNewest = newRound();
  const address = readAddress();
  const inLog = address.view === "log";
  toPlay.ariaCurrent = inLog ? null : "page";
  toLog.ariaCurrent = inLog ? "page" : null;
  main.ariaBusy = "true";
  let view;
  try {
    catalog ??= await get("web/api/catalog");
    view = await (inLog ? openLog(address) : openTask(address, afresh, isNewest));
  } catch (error) {
    view = blank(failure(error), button("Try again", () => route()));
  }
  if (!isNewest()) return;
  main.ariaBusy = null;
  shown = view;
  fill(main, view.node);
  document.title = `${view.title} · sqldojo`;
  // Someone who is stepping through a menu's options keeps their place.
  if (moveFocus && !document.activeElement.matches("select, input")) {
    showSidebar(false);
    window.scrollTo(0, 0);
    view.focus();
  }
}

async function openTask(address, afresh, isNewest) {
  tasks ??= new TaskBrowser(catalog);
  showBrowser(tasks);
  const { task, rules } = await tasks.show(address);
  if (!task) return blank(el("p", {}, "No task matches."));
  const href = link({ task, rules: rules.name });
  if (!afresh && playing?.href === href) return playing;
  const view = await play(task, rules, { again: () => route({ afresh: true }), next: () => tasks.goAfter(task) });
  if (isNewest()) {
    playing?.close();
    playing = Object.assign(view, { href });
    toPlay.href = href;
  } else view.close();
  return view;
}

async function openLog(address) {
  recordings ??= new LogBrowser(catalog.has_log);
  showBrowser(recordings);
  if (!catalog.has_log) {
    return blank(
      el("h2", {}, "This server keeps no episode log"),
      el("p", {}, "To step through recorded episodes, start it with one:"),
      el("pre.code", {}, "sqldojo serve --log episodes.db"),
    );
  }
  const number = await recordings.show(address.episode);
  if (number) return replay(number, catalog);
  return blank(el("h2", {}, "No episodes to show"), el("p", {}, "An episode is recorded when it ends."));
}

function blank(...content) {
  return { node: el("div.blank", {}, content), title: "Playground", focus: () => main.focus() };
}

function showBrowser({ node }) {
  if (!node.isConnected) fill(sidebar, node);
}

/** It folds away only on a narrow screen. */
function showSidebar(open) {
  browse.ariaExpanded = String(open);
  sidebar.classList.toggle("open", open);
}

startTheme(document.getElementById("theme"));
document.getElementById("skip").addEventListener("click", () => shown?.focus());
browse.addEventListener("click", () => {
  showSidebar(browse.ariaExpanded !== "true");
  window.scrollTo(0, 0);
});
sidebar.addEventListener("click", (event) => {
  // A link to what is already open changes no address.
  if (event.target.closest("a")?.href === location.href) route();
});
window.addEventListener("hashchange", () => route());
window.addEventListener("pagehide", () => {
  playing?.close();
  playing = null;
});
window.addEventListener("pageshow", () => route({ moveFocus: false }));
