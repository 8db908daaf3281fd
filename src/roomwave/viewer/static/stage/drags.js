// What can be dragged. A drag has `move`, and may have `drop` and `click`; all take screen points.

import { closest, distance, nearestOn, toCentimetre } from "../model/lines.js";
import { clientZ, movePoint, pointsHere } from "../model/network.js";
import { centreLine, editPlan, fittingAlong, openingLine, wallsHere, withCornersShifted } from "../model/plan.js";
import { select, selectedShape } from "../model/selection.js";
import { edit, set, state } from "../state.js";
import { REACH_PX, reach_m, snapped } from "./tools.js";

const MARKER_PX = 16;

/** The drag that would start at a screen point, or null. */
export function dragAt(at) {
  if (state.pending || !state.building || state.tool !== "select") return null;
  return pointDrag(at) ?? probeDrag(at) ?? (state.view === "plan" ? shapeDrag(at) : null);
}

const gapTo = (point_m, at) => distance(state.camera.toScreen(point_m) ?? [Infinity, 0], at);

/** From screen points to where a thing goes that was grasped at `start`, in its own level plane. */
function carried(point_m, start) {
  const [x, y] = state.camera.toScreen(point_m);
  return (at) => state.camera.toWorld([at[0] + x - start[0], at[1] + y - start[1]], point_m[2]);
}

function pointDrag(start) {
  const points = pointsHere().map(([index, { position_m }]) => ({ index, position_m, gap: gapTo(position_m, start) }));
  const near = closest(points, MARKER_PX);
  if (!near) return null;
  const carry = carried(near.position_m, start);
  const click = () => select({ kind: "point", index: near.index });
  return {
    click,
    move(at) {
      if (!carry(at)) return;
      // Rays that show stay, and follow the drag.
      if (!state.isDragging && !state.probe) click();
      movePoint(near.index, carry(at), state.isDragging);
      set({ isDragging: true });
    },
    drop: () => set({ isDragging: false }),
  };
}

function probeDrag(start) {
  const point_m = state.probe && [...state.probe.at_m, clientZ()];
  if (!point_m || gapTo(point_m, start) > MARKER_PX) return null;
  const carry = carried(point_m, start);
  return { move: (at) => set({ probe: { ...state.probe, at_m: carry(at) ?? state.probe.at_m } }) };
}

function shapeDrag(start) {
  const { kind, index } = state.selection ?? {};
  const { lines, corners } = selectedShape();
  const start_m = state.camera.toWorld(start);
  const corner = corners.find((corner) => gapTo(corner, start) <= REACH_PX + 2);
  if (!corner && !lines.some((line) => nearestOn(line, start_m).gap <= reach_m())) return null;
  if (kind === "opening") return openingDrag();
  if (kind === "surface") return null;

  const moving = corner ? [corner] : corners;
  const still = wallsHere()
    .flatMap((wall) => wall.points_m)
    .filter((point) => !moving.some((corner) => distance(corner, point) < 0.01));
  const neighbour = corners.find((other) => other !== corner);
  const shift = (at) => {
    const at_m = state.camera.toWorld(at);
    if (corner) return snapped(at_m, neighbour, still).map((value, axis) => value - corner[axis]);
    return snapped(at_m, start_m, []).map((value, axis) => toCentimetre(value - start_m[axis]));
  };
  if (kind === "wall") {
    return previewed(
      (at) => withCornersShifted(moving, shift(at)),
      (changed) => [...changed.values()].map(centreLine),
      (changed) => editPlan(({ walls }) => changed.forEach((wall, index) => (walls[index] = wall))),
    );
  }
  return previewed(
    (at) =>
      corners.map((point) => (moving.includes(point) ? point.map((value, axis) => value + shift(at)[axis]) : point)),
    (polygon_m) => [[...polygon_m, polygon_m[0]]],
    (polygon_m) => edit(({ zones }) => (zones[index].polygon_m = polygon_m)),
  );
}

function openingDrag() {
  const { index, list, slot } = state.selection;
  const wall = wallsHere()[index];
  return previewed(
    (at) => fittingAlong(wall, wall[list][slot], state.camera.toWorld(at)),
    (along_m) => [openingLine(wall, wall[list][slot], along_m)],
    (along_m) => editPlan(({ walls }) => (walls[index][list][slot].at_m = along_m)),
  );
}

/** A drag that shows lines until it is dropped, since a changed building means tracing every map again. */
function previewed(outcomeAt, linesOf, apply) {
  return {
    move: (at) => set({ preview: linesOf(outcomeAt(at)) }),
    drop(at) {
      apply(outcomeAt(at));
      set({ preview: null });
    },
  };
}
