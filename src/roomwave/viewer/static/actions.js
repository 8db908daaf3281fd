// What the large buttons do: save, report, place and assign channels.

import { ask } from "./api.js";
import { commit, complain, set, state, tell } from "./state.js";

const PROGRESS_EVERY_MS = 400;

export async function save(asCopy = false) {
  const { project, ticket } = state;
  try {
    const saved = await ask("save", { project, ticket, as_copy: asCopy });
    set({ ...saved, saved: project, dialog: null });
    tell(`Saved ${saved.file.path}`);
  } catch (error) {
    if (error.status === 409) set({ dialog: { kind: "conflict" } });
    else complain(error);
  }
}

/** The answer to a long request, or undefined if it failed. The page is covered meanwhile, so no edit is overrun. */
export async function runJob(title, name, body, canStop = false) {
  const job = { title, share: null, canStop };
  set({ job, dialog: null, notice: null });
  const poll = async () => {
    const { share } = await ask("progress");
    if (state.job) set({ job: { ...job, share } });
  };
  const timer = canStop ? setInterval(() => poll().catch(complain), PROGRESS_EVERY_MS) : null;
  try {
    return await ask(name, body);
  } catch (error) {
    complain(error);
  } finally {
    clearInterval(timer);
    set({ job: null });
  }
}

export const stopJob = () => ask("stop").catch(complain);

/** Place `count` access points, or with null the fewest that meet the requirements. */
export async function place(count) {
  const answer = await runJob("Placing access points", "place", { project: state.project, count }, true);
  if (!answer) return;
  if (!answer.project) return tell("Stopped. Nothing has changed.");
  const { access_points, settings } = answer.project;
  commit({ ...state.project, access_points, settings });
  set({ selection: null, probe: null });
  const placed = access_points.filter((point) => !point.fixed).length;
  const summary = placed ? `Placed ${placed} access point${placed === 1 ? "" : "s"}.` : "No access point was added.";
  if (answer.missed.length) tell(`${summary} ${answer.missed.join(". ")}.`, true);
  else tell(`${summary} Every requirement is met.`);
}

export async function assignChannels() {
  const answer = await runJob("Choosing channels", "channels", { project: state.project });
  if (!answer) return;
  commit({ ...state.project, access_points: answer.project.access_points });
  tell("Channels are assigned. The SINR layer shows their effect.");
}

export async function downloadReport() {
  const answer = await runJob("Writing the report", "report", { project: state.project });
  if (!answer) return;
  const href = URL.createObjectURL(new Blob([answer.html], { type: "text/html" }));
  Object.assign(document.createElement("a"), { href, download: `${state.project.name} report.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  tell("The report is among your downloads.");
}
