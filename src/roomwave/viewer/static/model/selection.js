// What is selected: finding it under a click, its outline, and deleting it.

import { edit, set, state } from "../state.js";
import { closest, nearestOn, segmentsOf } from "./lines.js";
import { removeSurface, selectSurface, surfaceNear } from "./mesh.js";
import { zonesHere } from "./network.js";
import { centreLine, currentPlan, editPlan, openingLine, openingNear, wallNear, wallsHere } from "./plan.js";

const ring = (corners) => [...corners, corners[0]];

export const select = (selection) => set({ selection, probe: null, changeAlike: false });
export const clearSelection = () => set({ selection: null, probe: null, focus: null });

export function showStorey(storey) {
  if (storey !== state.storey) set({ storey, selection: null, probe: null, sketch: [] });
}

/** Select the opening, wall or zone edge at a point. Anywhere else, show the rays that arrive there. */
export function selectAt(at_m, reach_m) {
  const opening = openingNear(at_m, reach_m);
  if (opening) return select({ kind: "opening", index: opening.index, list: opening.list, slot: opening.slot });
  const wall = wallNear(at_m, reach_m);
  if (wall) return select({ kind: "wall", index: wall.index, at_m: wall.at });
  const surface = !currentPlan() && surfaceNear(at_m, reach_m);
  if (surface) return selectSurface(surface.at);
  const edges = zonesHere().map(([index, zone]) => ({ index, ...nearestOn(ring(zone.polygon_m), at_m) }));
  const zone = closest(edges, reach_m);
  if (zone) return select({ kind: "zone", index: zone.index });
  if (!state.map) return clearSelection();
  set({ selection: { kind: "probe" }, probe: { at_m, from: state.probe?.from ?? null } });
}

/** The selection's lines on the plan, and the corners by which it can be reshaped. */
export function selectedShape() {
  const { kind, index, list, slot, segments_m } = state.selection ?? {};
  const wall = wallsHere()[index];
  if (kind === "wall" && wall) return { lines: [centreLine(wall)], corners: wall.points_m };
  if (kind === "opening" && wall) return { lines: [openingLine(wall, wall[list][slot])], corners: [] };
  if (kind === "surface") return { lines: [...segmentsOf(segments_m)], corners: [] };
  const corners = kind === "zone" && zonesHere().find(([at]) => at === index)?.[1].polygon_m;
  return corners ? { lines: [ring(corners)], corners } : { lines: [], corners: [] };
}

export function deleteSelection() {
  const { kind, index, list, slot, at_m } = state.selection ?? {};
  if (kind === "point") edit(({ access_points }) => access_points.splice(index, 1));
  if (kind === "zone") edit(({ zones }) => zones.splice(index, 1));
  if (kind === "wall") editPlan(({ walls }) => walls.splice(index, 1));
  if (kind === "opening") editPlan(({ walls }) => walls[index][list].splice(slot, 1));
  if (kind === "surface") removeSurface(at_m);
  clearSelection();
}
