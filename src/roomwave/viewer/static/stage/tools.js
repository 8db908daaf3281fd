// The tools: what a click does with each. `aim` tells beforehand where it would land.

import { shownDrawing } from "../model/drawing.js";
import { closest, distance, toCentimetre, toMillimetre } from "../model/lines.js";
import { addMeshWall, surfaceNear } from "../model/mesh.js";
import { addPoint, addZone } from "../model/network.js";
import { addPlanWall, currentPlan, editPlan, openingLine, wallNear, wallsHere, withOpeningAt } from "../model/plan.js";
import { clearSelection, select, selectAt } from "../model/selection.js";
import { set, state } from "../state.js";

export const REACH_PX = 7;
const REACH_IN_SPACE_M = 0.05;

export const reach_m = () => (state.camera.px_per_m ? REACH_PX / state.camera.px_per_m : REACH_IN_SPACE_M);

let isSnapping = true;
export const setSnapping = (isOn) => (isSnapping = isOn);

/** The point, drawn to a nearby corner, else to a level or upright line through `from`, and onto a nearby wall. */
export function snapped(at_m, from = state.sketch.at(-1), corners = wallsHere().flatMap((wall) => wall.points_m)) {
  if (!isSnapping) return at_m.map(toMillimetre);
  const reach = 1.4 * reach_m();
  const corner = closest(
    [...corners, ...state.sketch].map((at) => ({ at, gap: distance(at, at_m) })),
    reach,
  );
  if (corner) return corner.at;
  const squared = at_m.map((value, axis) =>
    from && Math.abs(value - from[axis]) < reach ? from[axis] : toCentimetre(value),
  );
  const wall = state.tool === "wall" && (currentPlan() ? wallNear : surfaceNear)(squared, reach);
  return wall ? wall.at.map(toMillimetre) : squared;
}

const isRepeat = (at_m) => state.sketch.length > 0 && distance(at_m, state.sketch.at(-1)) < reach_m();
const needsWalls = () => state.building.is_empty && "Draw or trace the walls first.";
const needsPlan = () => needsWalls() || (!currentPlan() && "Doors and windows can be added to floor plans only.");

function openingTool(title, key, list) {
  return {
    title,
    key,
    hint: () => `Click a wall, or a gap between walls, to put a ${title.toLowerCase()} there.`,
    refusal: needsPlan,
    aim(at_m) {
      const { wall } = withOpeningAt(at_m, list, 2 * reach_m()) ?? {};
      return wall && { line: openingLine(wall, wall[list].at(-1)) };
    },
    click(at_m) {
      const { index, wall } = withOpeningAt(at_m, list, 2 * reach_m()) ?? {};
      if (!wall) return;
      editPlan(({ walls }) => (walls[index] = structuredClone(wall)));
      select({ kind: "opening", index, list, slot: wall[list].length - 1 });
    },
  };
}

export const TOOLS = {
  select: {
    title: "Select",
    key: "v",
    worksInSpace: true,
    click: (at_m) => selectAt(at_m, reach_m()),
  },
  point: {
    title: "Access point",
    key: "a",
    worksInSpace: true,
    hint: () => "Click to add an access point. Hold Shift to add several.",
    refusal: needsWalls,
    click(at_m, { shiftKey }) {
      addPoint(at_m);
      if (!shiftKey) set({ tool: "select" });
    },
  },
  zone: {
    title: "Zone",
    key: "z",
    hint: () =>
      state.sketch.length < 3 ? "Click the zone's corners." : "Click the first corner, or press Enter, to close it.",
    refusal: needsWalls,
    aim: (at_m) => ({ at: snapped(at_m) }),
    click(at_m) {
      const corner = snapped(at_m);
      if (isRepeat(at_m) || corner === state.sketch[0]) finishSketch();
      else set({ sketch: [...state.sketch, corner] });
    },
  },
  wall: {
    title: "Wall",
    key: "w",
    hint: () =>
      state.sketch.length
        ? "Click the next corner. Double-click or Esc ends the wall; Alt turns snapping off."
        : "Click where a wall starts.",
    aim: (at_m) => ({ at: snapped(at_m) }),
    click(at_m) {
      const [start, end] = [state.sketch.at(-1), snapped(at_m)];
      if (isRepeat(end)) return finishSketch();
      if (start) (currentPlan() ? addPlanWall : addMeshWall)(start, end);
      set({ sketch: [end] });
    },
  },
  door: openingTool("Door", "d", "doors"),
  window: openingTool("Window", "n", "windows"),
  scale: {
    title: "Scale",
    key: "s",
    hint: () =>
      state.sketch.length ? "Click its other end." : "To set the scale, click one end of a length that you know.",
    refusal: () => !shownDrawing() && "Open a drawing first.",
    aim: (at_m) => ({ at: at_m }),
    click(at_m) {
      if (isRepeat(at_m)) return;
      set({ sketch: [...state.sketch, at_m] });
      if (state.sketch.length === 2) set({ dialog: { kind: "scale" } });
    },
  },
};

/** Why a tool cannot be used now, or false. */
export function refusal(name) {
  if (state.pending) return name !== "scale" && "Give the drawing its scale first.";
  return state.building ? (TOOLS[name].refusal?.() ?? false) : "The building is loading.";
}

export function chooseTool(name) {
  if (refusal(name)) return;
  if (name !== "select") clearSelection();
  set({ tool: name, sketch: [], view: TOOLS[name].worksInSpace ? state.view : "plan" });
}

export function finishSketch() {
  if (state.tool === "zone" && state.sketch.length >= 3) {
    addZone(state.sketch);
    set({ tool: "select" });
  }
  set({ sketch: [] });
}
