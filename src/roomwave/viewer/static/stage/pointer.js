// Turns the pointer's events on the stage into clicks, drags, pans and zooms.

import { distance } from "../model/lines.js";
import { set, state } from "../state.js";
import { dragAt } from "./drags.js";
import { TOOLS, setSnapping } from "./tools.js";

const CLICK_PX = 4; // a press that moves less is a click

export function listenToPointer(stage) {
  let press = null;

  function place(event) {
    setSnapping(!event.altKey);
    const { left, top } = stage.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  function down(event) {
    if (!state.camera || !state.building || press) return;
    document.activeElement.blur();
    const start = place(event);
    press = { id: event.pointerId, start, last: start, isMain: event.button === 0, hasMoved: false };
    press.drag = press.isMain ? dragAt(start) : null;
    // In three dimensions, the orbit controls take every press that is not on something.
    if (!press.drag && state.view === "3d") return;
    event.stopPropagation();
    stage.setPointerCapture(event.pointerId);
  }

  function move(event) {
    if (!state.camera || !state.building || (press && press.id !== event.pointerId)) return;
    const at = place(event);
    if (!press) stage.classList.toggle("can-drag", Boolean(dragAt(at)));
    else if ((press.hasMoved ||= distance(at, press.start) > CLICK_PX)) {
      if (press.drag) press.drag.move(at);
      else state.camera.pan?.([at[0] - press.last[0], at[1] - press.last[1]]);
      press.last = at;
    }
    set({ cursor: state.camera.toWorld(at) });
  }

  function up(event) {
    if (press?.id !== event.pointerId) return;
    const { drag, hasMoved, isMain, last } = press;
    press = null;
    if (hasMoved) return drag?.drop?.(last);
    if (!isMain || event.type === "pointercancel") return;
    if (drag?.click) return drag.click();
    const at_m = state.camera.pick(place(event));
    if (at_m) TOOLS[state.tool].click(at_m, event);
  }

  function wheel(event) {
    if (state.view !== "plan") return;
    event.preventDefault();
    // A pinch on a trackpad comes as a wheel with Ctrl, in smaller steps.
    const steps = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 0.01 : 0.0015);
    state.camera.zoom(Math.exp(-Math.max(-0.5, Math.min(steps, 0.5))), place(event));
  }

  stage.addEventListener("pointerdown", down, { capture: true });
  stage.addEventListener("pointermove", move);
  stage.addEventListener("pointerup", up);
  stage.addEventListener("pointercancel", up);
  stage.addEventListener("pointerleave", () => set({ cursor: null }));
  stage.addEventListener("wheel", wheel, { passive: false });
  stage.addEventListener("contextmenu", (event) => event.preventDefault());
}
