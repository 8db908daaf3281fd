// Correcting a building that has no plan, by the edits of scene/edits.py.

import { ask } from "../api.js";
import { complain, edit, set, state, waitFor } from "../state.js";
import { closest, nearestOn, segmentsOf } from "./lines.js";
import { currentStorey } from "./network.js";

export function surfaceNear(at_m, reach_m) {
  return closest(
    segmentsOf(state.building.cut.segments_m).map((segment) => nearestOn(segment, at_m)),
    reach_m,
  );
}

export async function selectSurface(at_m) {
  const { project, storey } = state;
  try {
    const surface = await waitFor(ask("surface", { project, storey, at_m }));
    set({ selection: { kind: "surface", ...surface }, probe: null, changeAlike: false });
  } catch (error) {
    complain(error);
  }
}

/** Change the selected surface's material or thickness; with `changeAlike`, those of all with its label. */
export function changeSurface(changes) {
  const selection = { ...state.selection, ...changes };
  const { at_m, label, material, thickness_m } = selection;
  edit((project) => {
    project.edits = project.edits.filter((old) => old.kind !== "change" || `${old.at_m}` !== `${at_m}`);
    if (state.changeAlike) project.materials[label] = changes.thickness_m ? `${material}:${thickness_m}` : material;
    project.edits.push({ kind: "change", at_m, material, thickness_m });
  });
  set({ selection });
}

export const removeSurface = (at_m) => edit(({ edits }) => edits.push({ kind: "remove", at_m }));

export function addMeshWall(start_m, end_m) {
  const { floor_m, ceiling_m } = currentStorey();
  edit(({ edits }) => edits.push({ kind: "wall", start_m, end_m, z_m: [floor_m, ceiling_m], ...state.brush }));
}
