// Editing a plan's walls, doors and windows. The plan's fields are those of scene/plan/model.py.

import { edit, state, tell } from "../state.js";
import {
  clamp,
  closest,
  cornerDistances,
  distance,
  lengthOf,
  nearestOn,
  pointAlong,
  stretch,
  toMillimetre,
} from "./lines.js";

const OPENINGS = ["doors", "windows"];
const JOINED_M = 0.01;
const DOORWAY_M = [0.4, 2.6];

/** The building's plan, or null if it is a mesh, a BIM model or a scan. */
export function currentPlan() {
  const { project, building } = state;
  const isOverridden = project.edits.length > 0 || (project.plan && Object.keys(project.materials).length > 0);
  return isOverridden ? null : (project.plan ?? building?.plan ?? null);
}

export const wallsHere = () => currentPlan()?.storeys[state.storey]?.walls ?? [];

/** Commit what `change(storey, project)` does. The project takes a copy of the plan, so no other file is rewritten. */
export function editPlan(change) {
  if (!state.project.plan) tell("The project now holds its own copy of the plan. The original file stays as it is.");
  const plan = structuredClone(currentPlan());
  edit((project) => {
    Object.assign(project, { plan, scene: null, scene_options: {}, materials: {} });
    change(plan.storeys[state.storey], project);
  });
}

/** The wall as straight pieces. The server works out arcs. */
export function centreLine({ points_m, closed, curved }) {
  const arc = curved && state.building.arcs.find((arc) => `${arc.points_m}` === `${points_m}`);
  return arc ? arc.line_m : closed ? [...points_m, points_m[0]] : points_m;
}

const alongWall = (opening, line) => (Array.isArray(opening.at_m) ? nearestOn(line, opening.at_m).along : opening.at_m);

export function openingLine(wall, opening, along_m = alongWall(opening, centreLine(wall))) {
  return stretch(centreLine(wall), along_m - opening.width_m / 2, along_m + opening.width_m / 2);
}

export function wallNear(at_m, reach_m) {
  const spots = wallsHere().map((wall, index) => ({ index, ...nearestOn(centreLine(wall), at_m) }));
  return closest(spots, reach_m);
}

export function* openingsHere() {
  for (const [index, wall] of wallsHere().entries()) {
    for (const list of OPENINGS) {
      for (const [slot, opening] of wall[list].entries()) {
        yield { index, list, slot, opening, line: openingLine(wall, opening) };
      }
    }
  }
}

export function openingNear(at_m, reach_m) {
  const spots = [...openingsHere()].map((found) => ({ ...found, gap: nearestOn(found.line, at_m).gap }));
  return closest(spots, reach_m);
}

export function addPlanWall(start_m, end_m) {
  editPlan(({ walls }) => walls.push({ ...state.catalogue.wall, ...state.brush, points_m: [start_m, end_m] }));
}

/** The distance along a wall, nearest to a point, at which an opening fits. */
export function fittingAlong(wall, opening, at_m) {
  const line = centreLine(wall);
  const margin_m = Math.min(opening.width_m, lengthOf(line)) / 2;
  return toMillimetre(clamp(nearestOn(line, at_m).along, margin_m, lengthOf(line) - margin_m));
}

/** The wall that a click would give a new opening, and its index: one that is there, or a new one across a gap. */
export function withOpeningAt(at_m, list, reach_m) {
  const opening = state.catalogue.openings[list];
  const near = wallNear(at_m, reach_m);
  const gap = gapNear(at_m, near?.gap ?? reach_m);
  if (gap) {
    const width_m = toMillimetre(lengthOf(gap.points_m));
    const { material, thickness_m } = gap.wall;
    const wall = { ...state.catalogue.wall, material, thickness_m, points_m: gap.points_m };
    return { index: wallsHere().length, wall: { ...wall, [list]: [{ ...opening, width_m, at_m: width_m / 2 }] } };
  }
  if (!near) return null;
  const wall = wallsHere()[near.index];
  const added = { ...opening, at_m: fittingAlong(wall, opening, at_m) };
  return { index: near.index, wall: { ...wall, [list]: [...wall[list], added] } };
}

/** A gap between one wall's free end and another wall, as tracing leaves where a drawing has a door. */
function gapNear(at_m, reach_m) {
  const [least_m, most_m] = DOORWAY_M;
  const walls = wallsHere().filter((wall) => nearestOn(centreLine(wall), at_m).gap < most_m);
  const gaps = walls.flatMap((wall) =>
    (wall.closed ? [] : [wall.points_m[0], wall.points_m.at(-1)]).flatMap((end) =>
      walls
        .map((other) => nearestOn(centreLine(other), end))
        .filter(({ gap }) => least_m < gap && gap < most_m)
        .map(({ at }) => ({ wall, points_m: [end, at.map(toMillimetre)], gap: nearestOn([end, at], at_m).gap })),
    ),
  );
  // A wall that is as near wins, since the line between two ends may run along it.
  return closest(gaps, reach_m - JOINED_M);
}

/** Each wall that changes, by index, when some corners shift and the walls that end on them follow. */
export function withCornersShifted(corners_m, [dx, dy]) {
  const moves = (point) => corners_m.some((corner) => distance(corner, point) < JOINED_M);
  const shifted = (point) => (moves(point) ? [point[0] + dx, point[1] + dy].map(toMillimetre) : point);
  const changed = new Map();
  for (const [index, wall] of wallsHere().entries()) {
    if (!wall.points_m.some(moves)) continue;
    const next = { ...wall, points_m: wall.points_m.map(shifted) };
    const line = centreLine(wall);
    // Openings go with a wall that moves whole, and otherwise stay as near to where they were as they can.
    const kept = (opening) => {
      const along_m = alongWall(opening, line);
      const at_m = wall.points_m.every(moves) ? along_m : fittingAlong(next, opening, pointAlong(line, along_m));
      return { ...opening, at_m };
    };
    changed.set(index, { ...next, doors: wall.doors.map(kept), windows: wall.windows.map(kept) });
  }
  return changed;
}

/** Cut a straight-sided wall at a point and at each of its corners, so that the pieces can differ. */
export function splitWall(index, at_m = null) {
  editPlan(({ walls }) => {
    const wall = walls[index];
    const line = centreLine(wall);
    const extra = at_m ? [nearestOn(line, at_m).along] : [];
    const cuts = [...cornerDistances(line), ...extra]
      .toSorted((a, b) => a - b)
      .filter((cut, place, all) => place === 0 || cut - all[place - 1] > JOINED_M);
    const pieces = cuts.slice(1).map((to, place) => {
      const from = cuts[place];
      const points_m = [from, to].map((cut) => pointAlong(line, cut).map(toMillimetre));
      const piece = { ...wall, closed: false, points_m };
      for (const list of OPENINGS) {
        piece[list] = wall[list].flatMap((opening) => partOf(opening, alongWall(opening, line) - from, to - from));
      }
      return piece;
    });
    walls.splice(index, 1, ...pieces);
  });
}

/** What lies of an opening within a piece of wall: a list of one, or none. */
function partOf(opening, middle_m, length_m) {
  const [low_m, high_m] = [-1, 1].map((side) => clamp(middle_m + (side * opening.width_m) / 2, 0, length_m));
  if (high_m - low_m < JOINED_M) return [];
  return [{ ...opening, at_m: toMillimetre((low_m + high_m) / 2), width_m: toMillimetre(high_m - low_m) }];
}

/** Change a wall's material or thickness; with `changeAlike`, also those of the storey's walls of its material. */
export function changeWall(index, changes) {
  editPlan(({ walls }) => {
    const alike = walls.filter(({ material }) => material === walls[index].material);
    for (const wall of state.changeAlike ? alike : [walls[index]]) Object.assign(wall, changes);
  });
}

/** Stretch a storey, and what the project has on it, away from `pivot_m`. Widths of doors and furniture stay. */
export function scaleStorey(storey, project, pivot_m, factor, points) {
  const scaled = (point) => pivot_m.map((pivot, axis) => toMillimetre(pivot + (point[axis] - pivot) * factor));
  for (const wall of storey.walls) {
    const line = centreLine(wall);
    for (const opening of [...wall.doors, ...wall.windows])
      opening.at_m = scaled(pointAlong(line, alongWall(opening, line)));
    wall.points_m = wall.points_m.map(scaled);
  }
  for (const sheet of [storey, storey.floor, storey.ceiling, ...storey.slabs].filter(Boolean)) {
    sheet.outline_m &&= sheet.outline_m.map(scaled);
    if (sheet.holes_m) sheet.holes_m = sheet.holes_m.map((hole) => hole.map(scaled));
  }
  for (const piece of storey.furniture) piece.at_m = scaled(piece.at_m);
  for (const zone of project.zones) if (zone.storey === state.storey) zone.polygon_m &&= zone.polygon_m.map(scaled);
  for (const { position_m } of points) position_m.splice(0, 2, ...scaled(position_m));
  storey.drawing.origin_m = scaled(storey.drawing.origin_m);
  storey.drawing.metres_per_pixel *= factor;
}
