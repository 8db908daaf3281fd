// The page's frame: the bar, the tools, the stage and the side panel.

import { downloadReport, save } from "../actions.js";
import { openDrawing } from "../model/drawing.js";
import { showStorey } from "../model/selection.js";
import { TOOLS, chooseTool, refusal } from "../stage/tools.js";
import { isUnsaved, redo, set, state, undo } from "../state.js";
import { h } from "../vendor/preact.js";
import { bandChoices, pointList, pointPanel } from "./access-points.js";
import { buildingPanel, pendingPanel, settingsPanel } from "./building.js";
import { icon, iconButton, menu, segmented, tags, textButton } from "./controls.js";
import { dialogs } from "./dialogs.js";
import { legend } from "./legend.js";
import { linkPanel } from "./link.js";
import { requirementList, zonePanel } from "./requirements.js";
import { Stage } from "./stage.js";
import { brushPanel, openingPanel, surfacePanel, wallPanel } from "./walls.js";

const { aside, button, div, header, img, input, main, nav, span, strong } = tags;
const INSPECTORS = {
  point: pointPanel,
  zone: zonePanel,
  wall: wallPanel,
  opening: openingPanel,
  surface: surfacePanel,
  probe: linkPanel,
};
const SHORT_TITLES = { second: "Second best" };

export function App() {
  return div({ class: "app" }, topBar(), toolBar(), main(null, mapBar(), h(Stage), legend()), sidePanel(), dialogs());
}

function topBar() {
  const { project, file, past, future, catalogue, building } = state;
  const chooseFile = () => document.querySelector("input[type=file]").click();
  function onChange({ target }) {
    if (target.files.length) openDrawing(target.files[0]);
    target.value = "";
  }
  const status = isUnsaved() ? "Unsaved changes" : file.exists ? "Saved" : "Not saved yet";
  return header(
    null,
    img({ src: "icon.svg", alt: "roomwave", width: 26, height: 26 }),
    div({ class: "title" }, strong(null, project.name), span({ title: file.path }, `${file.name} · ${status}`)),
    iconButton("undo", "Undo (Ctrl+Z)", undo, { disabled: !past.length }),
    iconButton("redo", "Redo (Ctrl+Shift+Z)", redo, { disabled: !future.length }),
    span({ class: "rule" }),
    input({ type: "file", hidden: true, accept: catalogue.drawing_suffixes.join(), onChange }),
    textButton("Open drawing…", chooseFile),
    textButton("Report", downloadReport, { disabled: !building || building.is_empty }),
    textButton("Save", () => save(), { class: "primary", title: "Ctrl+S" }),
  );
}

function toolBar() {
  const one = ([name, { title, key }]) =>
    button(
      {
        "aria-pressed": state.tool === name,
        disabled: Boolean(refusal(name)),
        title: refusal(name) || `${title} (${key.toUpperCase()})`,
        onClick: () => chooseTool(name),
      },
      icon(name),
      title,
    );
  return nav({ "aria-label": "Tools" }, Object.entries(TOOLS).map(one));
}

function mapBar() {
  const { catalogue, building, pending } = state;
  const layers = Object.entries(catalogue.layers).map(([name, { title }]) => [name, SHORT_TITLES[name] ?? title]);
  const storeys = building?.storeys.map(({ name }, index) => [index, name]) ?? [];
  const showView = (view) =>
    set({ view, ...(view === "3d" && !TOOLS[state.tool].worksInSpace && { tool: "select", sketch: [] }) });
  return div(
    { class: "map-bar", inert: Boolean(pending) },
    segmented("Layer", layers, state.layer, (layer) => set({ layer, focus: null })),
    segmented("Band", bandChoices(), state.band, (band) => set({ band, focus: null })),
    storeys.length > 1 && menu("Storey", storeys, state.storey, showStorey),
    span({ class: "spacer" }),
    segmented("View", Object.entries({ plan: "Plan", "3d": "3D" }), state.view, showView),
  );
}

function sidePanel() {
  if (state.pending) return aside(null, pendingPanel());
  if (!state.building) return aside(null);
  const inspector = state.tool === "wall" ? brushPanel : INSPECTORS[state.selection?.kind];
  // The key keeps what is typed for one thing from landing on the next that is selected.
  const key = `${state.selection?.kind} ${state.selection?.index} ${state.selection?.slot}`;
  const overview = state.building.is_empty ? [buildingPanel] : [pointList, buildingPanel, settingsPanel];
  return aside(
    null,
    !state.building.is_empty && requirementList(),
    div({ key }, inspector ? inspector() : overview.map((make) => make())),
  );
}
