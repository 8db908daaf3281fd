// Everything that the page knows. Values are replaced, never changed in place, so that identity tells what is new.

const MAX_UNDO = 200;

export const state = {
  project: null, // as planning/project.py defines it
  saved: null,
  past: [],
  future: [],
  file: null, // where Save writes
  ticket: null, // tells the server which version of that file this page has seen
  catalogue: null, // layers, bands, materials, antennas, defaults

  view: "plan",
  storey: 0,
  band: null,
  layer: "signal",
  tool: "select",
  selection: null, // {kind: "point" | "zone" | "wall" | "opening" | "surface" | "probe", ...}
  probe: null, // {at_m, from}: where rays end, and the index of their access point, or null for the strongest
  focus: null, // {zone, index}: the requirement whose misses are hatched
  pending: null, // a drawing that has no scale yet
  brush: { material: "plasterboard", thickness_m: 0.1 }, // of the next wall
  changeAlike: false,

  camera: null, // of the view that shows: toScreen, toWorld
  cursor: null, // [x, y] in metres
  sketch: [], // the corners clicked so far
  preview: null, // lines that a drag would leave
  isDragging: false,

  building: null, // the server's answers
  map: null,
  verdicts: null,
  link: null,
  picture: null,

  dialog: null,
  job: null, // {title, share}: long work
  notice: null, // {text, isError}
  waiting: 0,
};

const watchers = new Set();
let isScheduled = false;

export function set(changes) {
  Object.assign(state, changes);
  if (isScheduled) return;
  isScheduled = true;
  queueMicrotask(() => {
    isScheduled = false;
    for (const watcher of watchers) watcher();
  });
}

/** Run `react` now, and whenever one of the values that `read` lists is replaced. */
export function watch(read, react) {
  let before = null;
  const watcher = () => {
    const now = read();
    if (before?.every((value, index) => Object.is(value, now[index]))) return;
    before = now;
    react();
  };
  watchers.add(watcher);
  watcher();
}

export const isUnsaved = () => state.project !== state.saved;

/** Make `project` the current one, as a step that can be undone. `isSameStep` extends the last step, as a drag does. */
export function commit(project, isSameStep = false) {
  set({ project, past: isSameStep ? state.past : [...state.past.slice(-MAX_UNDO), state.project], future: [] });
}

/** Commit what `change` does to a copy of the project. The plan, which may be large, is shared: see editPlan. */
export function edit(change) {
  const { plan, ...rest } = state.project;
  const project = { ...structuredClone(rest), plan };
  change(project);
  commit(project);
}

export const undo = () => travel("past", "future");
export const redo = () => travel("future", "past");

function travel(from, to) {
  if (!state[from].length || state.isDragging || state.job) return;
  const project = state[from].at(-1);
  const keepsPoints = project.access_points.length === state.project.access_points.length;
  set({
    project,
    [from]: state[from].slice(0, -1),
    [to]: [...state[to], state.project],
    selection: keepsPoints && ["point", "probe"].includes(state.selection?.kind) ? state.selection : null,
    probe: keepsPoints ? state.probe : null,
    focus: null,
    sketch: [],
  });
}

let noticeTimer;

/** Show a sentence. An error stays until it is closed or replaced. */
export function tell(text, isError = false) {
  clearTimeout(noticeTimer);
  set({ notice: { text, isError } });
  if (!isError) noticeTimer = setTimeout(() => set({ notice: null }), 3000 + 40 * text.length);
}

export const complain = (error) => tell(error.message, true);

/** The promise's value, with the page marked as waiting until it comes. */
export async function waitFor(promise) {
  set({ waiting: state.waiting + 1 });
  try {
    return await promise;
  } finally {
    set({ waiting: state.waiting - 1 });
  }
}
