// The panels of a wall, a door or window, a mesh's surface, and the wall that is about to be drawn.

import { lengthOf } from "../model/lines.js";
import { changeSurface } from "../model/mesh.js";
import { centreLine, changeWall, currentPlan, editPlan, splitWall, wallsHere } from "../model/plan.js";
import { clearSelection } from "../model/selection.js";
import { chooseTool } from "../stage/tools.js";
import { set, state } from "../state.js";
import { closeButton, deleteButton } from "./access-points.js";
import { checkField, figure, iconButton, menuField, numberField, panel, row, tags, textButton } from "./controls.js";

const { div, p } = tags;

export const spoken = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

function materialFields({ material, thickness_m }, change) {
  const own = currentPlan() ? Object.keys(currentPlan().materials) : state.building.cut.materials;
  const choices = [...new Set([...own, ...state.catalogue.materials, material])]
    .toSorted()
    .map((name) => [name, spoken(name)]);
  return div(
    { class: "row wide-first" },
    menuField("Material", choices, material, (material) => change({ material })),
    numberField("Thickness", "m", thickness_m, (thickness_m) => change({ thickness_m }), { min: 0.001, max: 5 }),
  );
}

const alikeField = (title) => checkField(title, state.changeAlike, (changeAlike) => set({ changeAlike }));

export function wallPanel() {
  const { index, at_m } = state.selection;
  const wall = wallsHere()[index];
  const alike = wallsHere().filter(({ material }) => material === wall.material).length;
  function split() {
    splitWall(index, wall.points_m.length > 2 ? null : at_m);
    clearSelection();
  }
  return panel(
    "Wall",
    closeButton(),
    alike > 1 && alikeField(`Change all ${alike} walls of this material`),
    materialFields(wall, (changes) => changeWall(index, changes)),
    p({ class: "muted" }, `${figure(lengthOf(centreLine(wall)), 2)} m long. Drag it, or one of its corners.`),
    row(
      !wall.curved && textButton(wall.points_m.length > 2 ? "Split at corners" : "Split where clicked", split),
      deleteButton(),
    ),
  );
}

export function openingPanel() {
  const { index, list, slot } = state.selection;
  const opening = wallsHere()[index][list][slot];
  const change = (changes) => editPlan(({ walls }) => Object.assign(walls[index][list][slot], changes));
  return panel(
    list === "doors" ? "Door" : "Window",
    closeButton(),
    checkField("Open: nothing fills it", opening.open, (open) => change({ open })),
    !opening.open && materialFields(opening, change),
    row(
      numberField("Width", "m", opening.width_m, (width_m) => change({ width_m }), { min: 0.05 }),
      numberField("Height", "m", opening.height_m, (height_m) => change({ height_m }), { min: 0.05 }),
      numberField("Sill", "m", opening.base_m, (base_m) => change({ base_m }), { min: 0 }),
    ),
    p({ class: "muted" }, "Drag it along its wall."),
    row(deleteButton()),
  );
}

export function surfacePanel() {
  const { label, area_m2 } = state.selection;
  return panel(
    spoken(label),
    closeButton(),
    alikeField(`Change every “${label}” of the building`),
    materialFields(state.selection, changeSurface),
    p(
      { class: "muted" },
      `${figure(area_m2, 1)} m². Changes are kept in the project; the building's file stays as it is.`,
    ),
    row(deleteButton()),
  );
}

export function brushPanel() {
  return panel(
    "New walls",
    iconButton("close", "Close (Esc)", () => chooseTool("select")),
    materialFields(state.brush, (changes) => set({ brush: { ...state.brush, ...changes } })),
  );
}
