// A live episode, played through the server's /reset and /step.

import { ActionForm } from "./action_form.js";
import { announce, button } from "./dom.js";
import { EpisodeView } from "./episode_view.js";
import { startingQuery } from "./observation.js";
import { get, post } from "./server.js";
import { isWrong, summarize } from "./step_view.js";

export async function play(task, rules, { again, next }) {
  // The server knows this prefix, and never takes such an episode for the one that a bare /step means.
  const episode_id = `playground-${crypto.getRandomValues(new BigUint64Array(2)).join("")}`;
  await post("reset", { task_id: task, rules: rules.name, episode_id });
  const latest = () => get("web/api/episode", { episode_id });
  const { state, difficulty, step: start } = await latest();
  const form = new ActionForm(rules.tools, startingQuery(start.observation), act);
  const view = new EpisodeView({
    task: state.task_id,
    difficulty,
    rules,
    observation: start.observation,
    controls: form.node,
    buttons: [button("Restart", again, "quiet")],
    explain: (step) => post("web/api/counterexample", { episode_id, sql: step.sql }),
  });
  view.showState(state);
  let canGiveUp = false;

  async function act(action) {
    await post("step", { episode_id, action });
    const { state, step } = await latest();
    view.showState(state);
    view.addStep({ ...step, action, number: state.step_count });
    if (state.done) end(state);
    view.select(state.step_count);
    if (state.done) view.focus();
    else view.reveal();
    if (isWrong(step) && !canGiveUp) {
      canGiveUp = true;
      form.offer("Give up and see why", giveUp);
    }
    announce(`Step ${state.step_count} of ${state.max_steps}. ${summarize({ ...step, action })}`);
  }

  async function giveUp() {
    end(await post("web/api/give_up", { episode_id }));
    view.showWhy();
  }

  const end = (state) => view.end(state, [button("Try again", again), button("Next task", next, "primary")]);
  const focus = () => (form.node.isConnected ? form.focus() : view.focus());
  // If this fails, the server forgets the episode once it has been idle for long enough.
  const close = () => post("close", { episode_id }, { keepalive: true }).catch(() => {});
  return { node: view.node, title: state.task_id, focus, close };
}
