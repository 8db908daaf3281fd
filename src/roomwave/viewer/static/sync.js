// Keeps the server's answers in step with the project: a draft map at once, and a sharp one when the hand rests.

import { ask, lane } from "./api.js";
import { loadPicture, shownDrawing } from "./model/drawing.js";
import { linkedPoint } from "./model/network.js";
import { complain, set, state, undo, waitFor, watch } from "./state.js";

let accepted = null; // the last project that the server could work with
let lastBuilding = [];

const question = () => ({ project: state.project, storey: state.storey, band: state.band });
const isCurrent = (asked) => Object.entries(asked).every(([name, value]) => state[name] === value);

function buildingInputs({ project, storey }) {
  const { scene, materials, edits, settings, plan } = project;
  return [plan, storey, JSON.stringify([scene, materials, edits, settings.client_height_m])];
}

const draft = lane(async () => {
  const asked = question();
  try {
    const inputs = buildingInputs(asked);
    if (inputs.some((input, index) => input !== lastBuilding[index])) {
      const building = await waitFor(ask("building", asked));
      lastBuilding = inputs;
      building.plan ??= state.building?.plan; // the file's own, which undo may return to at any moment
      const isSameStorey = building.storey === state.building?.storey;
      set({ building, map: isSameStorey ? state.map : null });
      // Undo can take away the storey that was showing.
      if (building.storey !== asked.storey) return set({ storey: building.storey });
    }
    const { map, verdicts } = await waitFor(ask("draft", asked));
    accepted = asked.project;
    set({ map: map && { ...map, band: asked.band, isDraft: true }, verdicts: verdicts ?? state.verdicts });
    if (isCurrent(asked) && !state.isDragging) sharp();
  } catch (error) {
    if (!isCurrent(asked)) return;
    complain(error);
    if (error.status === 400 && accepted && state.past.at(-1) === accepted) {
      undo();
      set({ future: state.future.slice(0, -1) });
    }
  }
});

const sharp = lane(async () => {
  const asked = question();
  if (state.isDragging || asked.project !== accepted) return;
  try {
    const { map } = await waitFor(ask("map", asked));
    if (!isCurrent(asked)) return;
    set({ map: map && { ...map, band: asked.band, isDraft: false } });
    const verdicts = await waitFor(ask("verdicts", asked));
    if (isCurrent(asked)) set({ verdicts });
  } catch (error) {
    if (isCurrent(asked)) complain(error);
  }
});

const link = lane(async () => {
  const point = linkedPoint();
  if (point === null) return set({ link: null });
  const asked = question();
  const answer = await waitFor(ask("link", { ...asked, point, at_m: state.probe.at_m })).catch((error) => ({
    problem: error.message,
  }));
  set({ link: state.probe && { ...answer, point } });
});

const picture = lane(async () => {
  const drawing = shownDrawing();
  set({ picture: drawing && (await waitFor(loadPicture(drawing)).catch(complain)) });
});

export function followProject() {
  watch(() => [state.project, state.storey, state.band, state.isDragging], draft);
  watch(() => [state.probe, state.probe && state.project, state.band, linkedPoint()], link);
  watch(() => [shownDrawing()?.path, shownDrawing()?.page], picture);
}
