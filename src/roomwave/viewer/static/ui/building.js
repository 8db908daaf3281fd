// The building's panels: its materials and drawing, a drawing that waits for its scale, and the project's settings.

import { dropDrawing, shownDrawing, traceWalls } from "../model/drawing.js";
import { editPlan, wallsHere } from "../model/plan.js";
import { materialColour } from "../stage/canvas.js";
import { chooseTool } from "../stage/tools.js";
import { edit, set, state } from "../state.js";
import { figure, menuField, numberField, panel, row, tags, textButton, textField } from "./controls.js";
import { swatch } from "./legend.js";
import { spoken } from "./walls.js";

const { details, div, li, ol, p, span, summary, ul } = tags;

export function buildingPanel() {
  const { cut, notes, is_empty } = state.building;
  const materials = [...new Set(cut.material_ids)].map((id) => cut.materials[id]).toSorted();
  const drawing = shownDrawing();
  const fitted = Object.keys(state.project.calibrations);
  const first = drawing ? "Trace the drawing's walls, or draw them over it." : "Open a drawing, or draw walls.";
  return panel(
    "Building",
    null,
    materials.length > 0 &&
      div(
        { class: "key" },
        materials.map((name) => span(null, swatch(materialColour(name)), spoken(name))),
      ),
    p({ class: "muted" }, is_empty ? first : "Click a wall to change it."),
    fitted.length > 0 && p({ class: "muted" }, `The maps at ${fitted.join(" and ")} GHz are fitted to a survey.`),
    drawing && drawingFields(drawing),
    notes.length > 0 &&
      details(
        null,
        summary(null, "How the file was read"),
        ul(
          null,
          notes.map((note) => li(null, note)),
        ),
      ),
  );
}

function drawingFields({ metres_per_pixel, origin_m }) {
  const shift = (axis) => (value_m) => editPlan(({ drawing }) => (drawing.origin_m[axis] = value_m));
  const hasWalls = wallsHere().length > 0;
  return [
    row(
      textButton(hasWalls ? "Trace again" : "Trace walls", traceWalls, { class: hasWalls ? "" : "primary" }),
      textButton("Draw walls", () => chooseTool("wall")),
    ),
    details(
      null,
      summary(null, `Drawing: ${figure(1000 * metres_per_pixel, 1)} mm a pixel`),
      row(numberField("Left edge", "m", origin_m[0], shift(0)), numberField("Lower edge", "m", origin_m[1], shift(1))),
      row(
        textButton("Set scale", () => chooseTool("scale")),
        textButton("Remove drawing", () => editPlan((storey) => (storey.drawing = null)), { class: "danger" }),
      ),
    ),
  ];
}

export function pendingPanel() {
  const { pending } = state;
  const turnTo = (page) => set({ pending: { ...pending, page }, sketch: [] });
  return panel(
    "Set the drawing's scale",
    null,
    /\.pdf$/i.test(pending.path) && numberField("Page", "", pending.page, turnTo, { min: 1, step: 1 }),
    ol(
      null,
      li(null, "Find a length that you know. The longer it is, the better the scale."),
      li(null, "Click its two ends. Scroll to zoom, and drag to pan."),
      li(null, "Type the length."),
    ),
    row(textButton("Cancel", dropDrawing)),
  );
}

export function settingsPanel() {
  const { name, settings } = state.project;
  const change = (changes) => edit((project) => Object.assign(project.settings, changes));
  const tables = state.catalogue.rate_tables.map((table) => [table, table]);
  const mount = (height_m) => change({ mount_heights_m: settings.mount_heights_m.with(0, height_m) });
  return details(
    { class: "panel" },
    summary(null, "Settings"),
    textField("Project name", name, (name) => edit((project) => (project.name = name))),
    row(
      numberField("Client height", "m", settings.client_height_m, (client_height_m) => change({ client_height_m }), {
        min: 0.05,
      }),
      numberField("Mounting height", "m", settings.mount_heights_m[0], mount, { min: 0.05 }),
    ),
    row(
      menuField("Rate table", tables, settings.rate_table, (rate_table) => change({ rate_table })),
      numberField("Airtime of others", "%", 100 * settings.load, (percent) => change({ load: percent / 100 }), {
        min: 0,
        max: 100,
      }),
    ),
  );
}
