// What lies over either view: zones, the selection, rays and the sketch in progress.

import { distance } from "../model/lines.js";
import { currentStorey, pointsHere, zonesHere } from "../model/network.js";
import { selectedShape } from "../model/selection.js";
import { state, watch } from "../state.js";
import { ACCENT, INK, freshContext, onNextFrame, pathOf, stroke } from "./canvas.js";
import { TOOLS } from "./tools.js";

export const RAY_COLOURS = { direct: "#e5233d", reflected: "#3a2d8f" };
export const RAY_RANGE_DB = 40;

export function startOverlay(canvas) {
  watch(
    () => [
      ...[state.camera, state.building, state.project.zones, state.selection, state.link, state.preview],
      ...[state.pending, state.sketch, state.tool, state.tool !== "select" && state.cursor],
      state.view === "3d" && state.project.access_points,
    ],
    onNextFrame(() => paint(freshContext(canvas))),
  );
}

const onScreen = (lines) => pathOf(lines.map((line) => line.map(state.camera.toScreen)));

function paint(context) {
  if (!state.camera || !state.building) return;
  context.lineCap = "round";
  if (!state.pending) {
    drawZones(context);
    if (state.view === "3d") drawStems(context);
    const { lines, corners } = selectedShape();
    highlight(context, state.preview ?? lines);
    if (state.view === "plan" && !state.preview) for (const corner of corners) drawHandle(context, corner);
    if (state.probe && state.link?.lines_m) drawRays(context, state.link);
  }
  if (state.view === "plan") drawSketch(context);
}

function highlight(context, lines) {
  const path = onScreen(lines);
  stroke(context, path, "#fff", 7);
  stroke(context, path, ACCENT, 4);
}

function drawHandle(context, at_m) {
  const path = new Path2D();
  path.arc(...state.camera.toScreen(at_m), 5, 0, 2 * Math.PI);
  context.fillStyle = "#fff";
  context.fill(path);
  stroke(context, path, ACCENT, 2);
}

function drawLabel(context, text, [x, y], colour = INK) {
  context.font = "600 12px system-ui, sans-serif";
  const path = new Path2D();
  path.roundRect(x, y, Math.min(context.measureText(text).width, 200) + 14, 21, 5);
  context.fillStyle = colour;
  context.fill(path);
  context.fillStyle = "#fff";
  context.fillText(text, x + 7, y + 15, 200);
}

function drawZones(context) {
  for (const [, { polygon_m, name, forbidden }] of zonesHere()) {
    const corners = polygon_m.map((corner) => state.camera.toScreen([...corner, currentStorey().floor_m]));
    if (!corners.every(Boolean)) continue;
    const path = pathOf([[...corners, corners[0]]]);
    const colour = forbidden ? "#b42318" : INK;
    context.fillStyle = forbidden ? "#b4231830" : "#ffffff18";
    context.fill(path);
    stroke(context, path, "#fff", 3.5);
    stroke(context, path, colour, 1.5, [6, 5]);
    const [x, y] = corners.reduce((best, corner) => (corner[0] + corner[1] < best[0] + best[1] ? corner : best));
    drawLabel(context, name, [x + 5, y + 5], colour);
  }
}

/** A line from each access point down to the floor, which shows where it hangs. */
function drawStems(context) {
  const { floor_m } = currentStorey();
  const path = onScreen(pointsHere().map(([, { position_m }]) => [position_m, position_m.with(2, floor_m)]));
  stroke(context, path, "#fff", 3);
  stroke(context, path, INK, 1.2);
}

function drawRays(context, { lines_m, received_dbm, reflections }) {
  for (const [index, line] of [...lines_m.entries()].toReversed()) {
    const strength = 1 - (received_dbm[0] - received_dbm[index]) / RAY_RANGE_DB;
    if (strength <= 0) continue;
    const path = onScreen([line]);
    context.globalAlpha = 0.2 + 0.8 * strength;
    stroke(context, path, "#ffffffb0", 2.2 + 2.6 * strength ** 2);
    stroke(context, path, RAY_COLOURS[reflections[index] ? "reflected" : "direct"], 0.8 + 2.6 * strength ** 2);
  }
  context.globalAlpha = 1;
}

function drawSketch(context) {
  const { sketch, cursor, tool, dialog } = state;
  const next = cursor && !dialog && TOOLS[tool].aim?.(cursor);
  if (next?.line) return highlight(context, [next.line]);
  const corners = next ? [...sketch, next.at] : sketch;
  highlight(context, [corners]);
  for (const corner of corners) drawHandle(context, corner);
  if (next && sketch.length && !state.pending) {
    const [x, y] = state.camera.toScreen(next.at);
    drawLabel(context, `${distance(sketch.at(-1), next.at).toFixed(2)} m`, [x + 12, y + 12]);
  }
}
