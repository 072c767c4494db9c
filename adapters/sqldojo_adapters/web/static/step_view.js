// What one step did, and what came of it.

import { el } from "./dom.js";
import { sqlBlock } from "./highlight.js";
import { list, news, notes, rawObservation } from "./observation.js";
import { resultTable } from "./tables.js";
import { points, sentenceCase, signedPoints } from "./words.js";

const SHADES = 4;

/** Whether the step's query ran and was graded incorrect. */
export const isWrong = ({ sql, grade, result }) => Boolean(sql && grade && !grade.correct && result?.error == null);

export function verdict({ action, grade, result }) {
  if (result?.error != null) return { tone: "warn", label: "Error" };
  if (grade) return grade.correct ? { tone: "good", label: "Correct" } : { tone: "bad", label: "Incorrect" };
  return { tone: "neutral", label: sentenceCase(action?.action_type ?? "step") };
}

/** The step in a few sentences, to be read aloud. */
export function summarize(step) {
  const { feedback, hint, error } = notes(step);
  const sentences = [`${verdict(step).label}.`, error, feedback, hint, `Reward ${signedPoints(step.reward)}.`];
  return sentences.filter(Boolean).join(" ");
}

export function stepView(step, { first, showAction, explanation }) {
  const { feedback, hint, error } = notes(step);
  const { grade, result } = step;
  const reward = el("span.reward", {}, "Reward ", el("b", {}, signedPoints(step.reward)));
  const table = result && result.error == null && resultTable("Result", result);
  return [
    showAction && actionView(step),
    el("div.feedback", {}, el("p", {}, feedback ?? ""), reward),
    error && el("p.notice.warn.mono", {}, error),
    hint && el("p.notice.hint", {}, el("b", {}, "Hint "), hint),
    grade?.weak && el("p.notice.warn", {}, "No useful hidden database could be made, so this verdict is weak."),
    grade && (!error || grade.score > 0) && scoreParts(grade),
    news(step, first),
    explanation,
    table && [explanation && el("h3", {}, "On the visible database"), table],
    rawObservation("Observation", step.observation),
  ];
}

function actionView({ action, sql }) {
  const fields = Object.entries(action ?? {}).filter(([name, value]) => name !== "action_type" && value !== sql);
  return [list(fields), sql != null && sqlBlock(sql)];
}

function scoreParts({ score, parts }) {
  const entries = Object.entries(parts);
  if (!entries.length) return null;
  const values = Object.values(parts).map(Number);
  // A grader's parts need not be shares of its score.
  const addUp = values.every((value) => value >= 0) && Math.abs(values.reduce((a, b) => a + b) - score) < 0.001;
  const shade = (index) => (addUp ? `.shade-${index % SHADES}` : "");
  const segments = values.map((value, index) => {
    const segment = el(`span${shade(index)}`, { hidden: value === 0 });
    segment.style.width = `${100 * value}%`;
    return segment;
  });
  const legend = entries.map(([name, value], index) =>
    el(`div${shade(index)}`, {}, el("dt", {}, sentenceCase(name)), el("dd", {}, value == null ? "–" : points(value))),
  );
  return el(
    "div.parts",
    { role: "group", "aria-label": "Score parts" },
    addUp && el("div.bar", { "aria-hidden": "true" }, segments),
    el("dl", {}, legend, el("div.total", {}, el("dt", {}, "Score"), el("dd", {}, points(score)))),
  );
}
