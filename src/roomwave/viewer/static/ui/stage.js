// The stage: its canvases, and the markers, hints and buttons over them.

import { clientZ, pointsHere } from "../model/network.js";
import { serverColour } from "../stage/heat.js";
import { startOverlay } from "../stage/overlay.js";
import { startPlanView } from "../stage/plan-view.js";
import { listenToPointer } from "../stage/pointer.js";
import { TOOLS } from "../stage/tools.js";
import { set, state, tell, watch } from "../state.js";
import { useLayoutEffect, useRef } from "../vendor/preact.js";
import { icon, iconButton, tags } from "./controls.js";

const { canvas, div, span } = tags;
const ZOOM_STEP = 1.4;
const MAX_NAMED_MARKERS = 40;

export function Stage() {
  const surface = useRef();
  useLayoutEffect(() => start(surface.current), []);
  const { camera, view, tool } = state;
  const hint = hintText();
  return div(
    { class: "stage", "aria-busy": state.waiting > 0 || !state.building || Boolean(state.map?.isDraft) },
    div(
      { ref: surface, class: "surface", "data-view": view, "data-tool": tool },
      canvas({ class: "plan", role: "img", "aria-label": "The plan with its map" }),
      canvas({ class: "space", role: "img", "aria-label": "The building in three dimensions" }),
      canvas({ class: "overlay" }),
      div({ class: "markers" }, camera && state.building && !state.pending && markers()),
    ),
    hint && div({ class: "hint" }, hint),
    camera?.px_per_m && !state.pending && scaleBar(camera.px_per_m),
    div(
      { class: "zoom" },
      iconButton("plus", "Zoom in", () => camera.zoom(ZOOM_STEP)),
      iconButton("minus", "Zoom out", () => camera.zoom(1 / ZOOM_STEP)),
      iconButton("fit", "Fit (F)", () => camera.fit()),
    ),
    state.notice && notice(state.notice),
  );
}

function start(surface) {
  const [plan, space, overlay] = surface.querySelectorAll("canvas");
  startPlanView(plan);
  startOverlay(overlay);
  listenToPointer(surface);
  let hasSpace = false;
  watch(
    () => [state.view],
    async () => {
      if (state.view !== "3d" || hasSpace) return;
      try {
        // three.js is most of the page's weight, so it waits until it is wanted.
        (await import("../stage/space-view.js")).startSpaceView(space);
        hasSpace = true;
      } catch (error) {
        set({ view: "plan" });
        tell(`The 3D view needs WebGL 2, which this browser does not offer. (${error.message})`, true);
      }
    },
  );
}

function hintText() {
  const { building, project, band, tool } = state;
  if (state.dialog || state.job) return null;
  if (TOOLS[tool].hint) return TOOLS[tool].hint();
  if (!building) return "Opening the building…";
  if (building.is_empty) return null;
  if (!project.access_points.length)
    return "Add an access point with the tool on the left, or let Place find positions.";
  const hasRadio = project.access_points.some(({ radios }) => radios.some((radio) => radio.band === band));
  if (!hasRadio) return `No access point has a ${band} GHz radio. Select one to add it.`;
  return !state.map && state.waiting > 0 && "Tracing…";
}

function markers() {
  const { selection, probe, layer, band } = state;
  const points = pointsHere();
  const marker = (point_m, properties, ...children) => {
    const at = state.camera.toScreen(point_m);
    return (
      at && div({ ...properties, style: { translate: `${at[0]}px ${at[1]}px`, ...properties.style } }, ...children)
    );
  };
  const one = ([index, { name, position_m, radios }]) => {
    const isSelected = selection?.kind === "point" && selection.index === index;
    const classes = ["marker", isSelected && "selected", !radios.some((radio) => radio.band === band) && "silent"];
    const style = layer === "server" && !isSelected ? { "--fill": serverColour(index) } : {};
    const isNamed = isSelected || points.length <= MAX_NAMED_MARKERS;
    return marker(
      position_m,
      { class: classes.filter(Boolean).join(" "), style },
      icon("point"),
      isNamed && span(null, name),
    );
  };
  return [points.map(one), probe && marker([...probe.at_m, clientZ()], { class: "probe" })];
}

function scaleBar(px_per_m) {
  const most_m = 130 / px_per_m;
  const decade = 10 ** Math.floor(Math.log10(most_m));
  const length_m = [5, 2, 1].map((digit) => digit * decade).find((length_m) => length_m <= most_m);
  return div(
    { class: "scale-bar", style: { width: `${length_m * px_per_m}px` } },
    `${Number(length_m.toPrecision(1))} m`,
  );
}

function notice({ text, isError }) {
  return div(
    { class: isError ? "notice error" : "notice", role: isError ? "alert" : "status" },
    span(null, text),
    iconButton("close", "Dismiss", () => set({ notice: null })),
  );
}
