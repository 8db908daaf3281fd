// The view from above: the map, the drawing and the walls, with pan and zoom.

import { pictureBounds, shownDrawing } from "../model/drawing.js";
import { clamp, distance, segmentsOf } from "../model/lines.js";
import { openingsHere } from "../model/plan.js";
import { set, state, watch } from "../state.js";
import { freshContext, materialColour, onNextFrame, pathOf, remembered, stroke } from "./canvas.js";
import { HEAT_OPACITY, heatPicture, mapBounds, missPicture } from "./heat.js";

const MARGIN_PX = 44;
const ZOOM_LIMITS_PX_PER_M = [0.2, 2000];

export function startPlanView(canvas) {
  let view = { x_m: 0, y_m: 0, px_per_m: 20 };
  let isFitted = true; // until the user pans or zooms, the view follows the window's size

  function look(changes) {
    view = { ...view, ...changes };
    const { x_m, y_m, px_per_m } = view;
    const [middleX, middleY] = [canvas.clientWidth / 2, canvas.clientHeight / 2];
    const camera = {
      px_per_m,
      toScreen: ([x, y]) => [middleX + (x - x_m) * px_per_m, middleY - (y - y_m) * px_per_m],
      toWorld: ([x, y]) => [x_m + (x - middleX) / px_per_m, y_m - (y - middleY) / px_per_m],
      pick: (at) => camera.toWorld(at),
      fit,
      pan([dx, dy]) {
        isFitted = false;
        look({ x_m: view.x_m - dx / px_per_m, y_m: view.y_m + dy / px_per_m });
      },
      zoom(factor, at = [middleX, middleY]) {
        isFitted = false;
        const [x, y] = camera.toWorld(at);
        const kept = px_per_m / clamp(px_per_m * factor, ...ZOOM_LIMITS_PX_PER_M);
        look({ x_m: x + (x_m - x) * kept, y_m: y + (y_m - y) * kept, px_per_m: px_per_m / kept });
      },
    };
    if (state.view === "plan") set({ camera });
  }

  function fit() {
    isFitted = true;
    const [x0, y0, x1, y1] =
      pictureBounds() ?? (state.building?.is_empty === false ? state.building.bounds_m : [0, 0, 30, 20]);
    const room = (size_px, size_m) => Math.max(size_px - 2 * MARGIN_PX, 100) / Math.max(size_m, 1);
    const px_per_m = Math.min(room(canvas.clientWidth, x1 - x0), room(canvas.clientHeight, y1 - y0));
    look({ x_m: (x0 + x1) / 2, y_m: (y0 + y1) / 2, px_per_m });
  }

  const refresh = () => (isFitted ? fit() : look({}));
  new ResizeObserver(refresh).observe(canvas);
  watch(() => [state.view], refresh);
  // Not with every change of the walls: the view must hold still while they are drawn.
  watch(() => [Boolean(state.building), state.picture, shownDrawing()?.metres_per_pixel], fit);
  watch(
    () => [state.camera, state.building, state.map, state.layer, state.focus, state.picture, shownDrawing()],
    onNextFrame(() => state.view === "plan" && paint(canvas)),
  );
}

/** A function that lays what `draw` paints onto the canvas. It paints again only when a further argument changes. */
function sheet(draw) {
  const kept = document.createElement("canvas");
  const refresh = remembered((canvas) => draw(freshContext(kept, canvas)));
  return (context, ...inputs) => {
    refresh(context.canvas, state.camera, ...inputs);
    context.drawImage(kept, 0, 0, kept.width / devicePixelRatio, kept.height / devicePixelRatio);
  };
}

// Drawing these afresh for each map of a drag would take longer than tracing it.
const layFloor = sheet((context) => fillTriangles(context, state.building.floor_m, "#fff"));
const layPicture = sheet((context) => drawOver(context, state.picture.image, pictureBounds()));
const layWalls = sheet((context) => {
  fillTriangles(context, state.building.furniture_m, "#1b202814");
  drawWalls(context, state.building.cut);
});

function paint(canvas) {
  const context = freshContext(canvas);
  const { pending } = state;
  const [building, map] = pending ? [] : [state.building, state.map];
  if (building) layFloor(context, building);
  if (map) drawOver(context, heatPicture(map, state.layer), mapBounds(map), HEAT_OPACITY);
  if (map && state.focus) hatchMisses(context, canvas);
  if (pictureBounds()) {
    context.save();
    Object.assign(context, {
      globalCompositeOperation: "multiply",
      globalAlpha: building?.is_empty === false ? 0.4 : 1,
    });
    layPicture(context, state.picture, `${pictureBounds()}`);
    context.restore();
  }
  if (building) layWalls(context, building);
  // Lets a test or a benchmark see each map that reaches the screen.
  canvas.dispatchEvent(new CustomEvent("painted", { bubbles: true, detail: map }));
}

function drawOver(context, image, [x0, y0, x1, y1], opacity = 1) {
  const [[left, top], [right, bottom]] = [state.camera.toScreen([x0, y1]), state.camera.toScreen([x1, y0])];
  context.imageSmoothingQuality = image.width > right - left ? "high" : "low";
  context.globalAlpha = opacity;
  context.drawImage(image, left, top, right - left, bottom - top);
  context.globalAlpha = 1;
}

function fillTriangles(context, corners_m, colour) {
  const triangles = [];
  for (let at = 0; at < corners_m.length; at += 6) {
    triangles.push(
      [0, 2, 4].map((corner) => state.camera.toScreen([corners_m[at + corner], corners_m[at + corner + 1]])),
    );
  }
  context.fillStyle = colour;
  context.fill(pathOf(triangles));
}

function drawWalls(context, { segments_m, material_ids, thickness_m, materials }) {
  const { toScreen, px_per_m } = state.camera;
  const width = (index) => Math.max(1.5, Math.round(2 * Math.min(thickness_m[index], 0.6) * px_per_m) / 2);
  // Square ends make clean corners, but would bristle along the tiny segments of a scan.
  const cap = (segment, index) => (distance(...segment) < thickness_m[index] ? "round" : "square");
  const groups = Map.groupBy(segmentsOf(segments_m), (segment, index) =>
    [material_ids[index], width(index), cap(segment, index)].join(),
  );
  const pens = [...groups].map(([key, segments]) => {
    const [material, width, cap] = key.split(",");
    const path = pathOf(segments.map((segment) => segment.map(toScreen)));
    return { path, cap, width: Number(width), colour: materialColour(materials[material]) };
  });
  pens.sort((a, b) => a.width - b.width);
  const halos = pens.map((pen) => ({ ...pen, width: pen.width + 1.5, colour: "#ffffffb0" }));
  for (const { path, cap, width, colour } of [...halos, ...pens]) {
    context.lineCap = cap;
    stroke(context, path, colour, width);
  }
  context.lineCap = "butt";
  const holes = openingsHere().filter(({ opening }) => opening.open);
  stroke(context, pathOf(holes.map(({ line }) => line.map(toScreen))), "#1b202880", 1, [3, 3]);
}

function hatchMisses(context, { clientWidth: width, clientHeight: height }) {
  const zone = state.project.zones[state.focus.zone];
  const wanted = zone?.requirements[state.focus.index];
  if (wanted?.layer !== state.layer || wanted.band !== state.map.band) return;
  if ((zone.storey ?? state.storey) !== state.storey) return;
  const sheet = new OffscreenCanvas(width, height).getContext("2d");
  if (zone.polygon_m) sheet.clip(pathOf([zone.polygon_m.map(state.camera.toScreen)]));
  drawOver(sheet, missPicture(state.map, wanted.layer, wanted.at_least), mapBounds(state.map));
  sheet.globalCompositeOperation = "source-atop";
  const stripes = Array.from({ length: (width + height) / 9 }, (_, step) => [
    [9 * step, 0],
    [9 * step - height, height],
  ]);
  stroke(sheet, pathOf(stripes), "#d92d20", 2);
  context.drawImage(sheet.canvas, 0, 0);
}
