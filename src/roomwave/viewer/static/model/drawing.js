// The picture under a plan: opening it, giving it a scale, and tracing its walls.

import { runJob } from "../actions.js";
import { ask } from "../api.js";
import { edit, set, state, tell } from "../state.js";
import { distance } from "./lines.js";
import { storeyOf } from "./network.js";
import { currentPlan, editPlan, scaleStorey } from "./plan.js";

const UNSCALED_WIDTH_M = 30; // only for showing a drawing until it has a scale

export const shownDrawing = () => state.pending ?? currentPlan()?.storeys[state.storey]?.drawing ?? null;

export async function loadPicture({ path, page }) {
  const { png, width, height } = await ask("picture", { path, page });
  return { image: await createImageBitmap(new Blob([png])), width, height };
}

/** Where the picture lies, as x0, y0, x1, y1, or null. */
export function pictureBounds() {
  const drawing = shownDrawing();
  if (!drawing || !state.picture) return null;
  const [x_m, y_m] = drawing.origin_m;
  const { width, height } = state.picture;
  return [x_m, y_m, x_m + width * drawing.metres_per_pixel, y_m + height * drawing.metres_per_pixel];
}

export async function openDrawing(file) {
  const limit = state.catalogue.max_upload_bytes;
  if (file.size > limit) return tell(`${file.name} is over ${limit / 1e6} MB, the limit. Export it smaller.`, true);
  const drawing = await runJob("Opening the drawing", `drawing?name=${encodeURIComponent(file.name)}`, file);
  if (drawing) holdDrawing(drawing);
}

/** Show a drawing by itself. It joins the project only with its scale, so no guessed scale is ever saved. */
export function holdDrawing({ path, name, width }) {
  const pending = { path, name, page: 1, origin_m: [0, 0], metres_per_pixel: UNSCALED_WIDTH_M / width };
  set({ pending, picture: null, tool: "scale", view: "plan", sketch: [], selection: null, probe: null });
}

export const dropDrawing = () => set({ pending: null, tool: "select", sketch: [] });

/** The sketch's two points are `length_m` apart. A new drawing goes to this "storey", "above" all, or a new "building". */
export function setScale(length_m, target) {
  const [start, end] = state.sketch;
  const factor = length_m / distance(start, end);
  if (state.pending) adoptDrawing(factor, target);
  else {
    editPlan((storey, project) => {
      const points = project.access_points.filter((point) => storeyOf(point) === state.storey);
      scaleStorey(storey, project, storey.drawing.origin_m, factor, points);
    });
  }
  set({ pending: null, dialog: null, sketch: [], tool: "select" });
}

function adoptDrawing(factor, target) {
  const { name, ...drawing } = state.pending;
  drawing.metres_per_pixel *= factor;
  const newStorey = { ...state.catalogue.storey, drawing };
  if (target === "storey") return editPlan((storey) => (storey.drawing = drawing));
  if (target === "above") {
    editPlan((_, { plan }) => plan.storeys.push(newStorey));
    return set({ storey: state.project.plan.storeys.length - 1 });
  }
  edit((project) => {
    const plan = { roomwave_plan: 1, name: null, materials: {}, storeys: [newStorey] };
    const { roomwave_project, settings } = project;
    const zones = project.zones.filter((zone) => !zone.polygon_m && !zone.storey);
    Object.assign(project, state.catalogue.project, { roomwave_project, settings, zones, plan, name });
  });
  set({ storey: 0 });
}

/** Replace the storey's walls with those found in its drawing. */
export async function traceWalls() {
  const answer = await runJob("Tracing walls", "trace", { project: state.project, storey: state.storey });
  if (!answer) return;
  editPlan((storey) => (storey.walls = answer.walls));
  set({ selection: null });
  tell(`Traced ${answer.walls.length} walls. Check them against the drawing, and give them their materials.`);
}
