// The keyboard.

import { save } from "./actions.js";
import { movePoint } from "./model/network.js";
import { clearSelection, deleteSelection } from "./model/selection.js";
import { TOOLS, chooseTool, finishSketch } from "./stage/tools.js";
import { redo, set, state, undo } from "./state.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export function listenToKeys() {
  addEventListener("keydown", (event) => {
    const action = actionOf(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function actionOf({ key, ctrlKey, metaKey, shiftKey, altKey, target }) {
  const letter = key.toLowerCase();
  if (state.job || state.dialog || state.isDragging || altKey) return null;
  if ((ctrlKey || metaKey) && letter === "s") return saveWithField;
  // Leaving a field commits it, and gives the keys back to the page.
  if (target.matches("input:not([type=checkbox])")) return ["Enter", "Escape"].includes(key) && (() => target.blur());
  if (ctrlKey || metaKey) return { z: shiftKey ? redo : undo, y: redo }[letter];
  if (target.matches("select") && key !== "Escape") return null;
  if (key === "Escape") return stepBack;
  if (key === "Enter") return state.sketch.length > 0 && finishSketch;
  if (key === "Delete" || key === "Backspace") return deleteSelection;
  if (key in ARROWS) return state.selection?.kind === "point" && (() => nudge(ARROWS[key], shiftKey ? 1 : 0.1));
  if (letter === "f") return () => state.camera?.fit();
  const tool = Object.keys(TOOLS).find((name) => TOOLS[name].key === letter);
  return tool && (() => chooseTool(tool));
}

function saveWithField() {
  document.activeElement.blur(); // commits what is being typed
  save();
}

function stepBack() {
  if (state.sketch.length) set({ sketch: [] });
  else if (state.tool !== "select") chooseTool("select");
  else clearSelection();
}

function nudge([dx, dy], step_m) {
  const [x, y] = state.project.access_points[state.selection.index].position_m;
  movePoint(state.selection.index, [x + dx * step_m, y + dy * step_m]);
}
