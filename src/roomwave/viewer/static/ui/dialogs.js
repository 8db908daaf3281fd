// Questions that need an answer, and the cover over long work.

import { place, save, stopJob } from "../actions.js";
import { setScale } from "../model/drawing.js";
import { currentPlan } from "../model/plan.js";
import { set, state } from "../state.js";
import { h, useLayoutEffect, useRef } from "../vendor/preact.js";
import { row, tags, textButton } from "./controls.js";

const { button, dialog, div, form, h2, input, label, option, p, progress, select, span } = tags;
const UNITS_M = { m: 1, cm: 0.01, mm: 0.001, ft: 0.3048, in: 0.0254 };
const QUESTIONS = { place: placeQuestion, scale: scaleQuestion, conflict: conflictQuestion };

export function dialogs() {
  const { job, dialog } = state;
  if (!job) return dialog && QUESTIONS[dialog.kind]();
  return h(
    Modal,
    { key: "job", title: `${job.title}…`, cancel: () => job.canStop && stopJob() },
    progress(job.share === null ? null : { value: job.share }),
    job.canStop && row(textButton("Stop", stopJob)),
  );
}

function Modal({ title, cancel, children }) {
  const element = useRef();
  useLayoutEffect(() => element.current.showModal(), []);
  function onCancel(event) {
    event.preventDefault();
    cancel();
  }
  return dialog({ ref: element, "aria-label": title, onCancel }, h2(null, title), children);
}

function question(title, verb, answer, ...children) {
  const cancel = () => set({ dialog: null, sketch: [] });
  function onSubmit(event) {
    event.preventDefault();
    answer(Object.fromEntries(new FormData(event.target)));
  }
  const buttons = row(textButton("Cancel", cancel), button({ class: "primary" }, verb));
  return h(Modal, { key: title, title, cancel }, form({ onSubmit }, ...children, buttons));
}

function choice(name, value, defaultChecked, ...children) {
  return label({ class: "check" }, input({ type: "radio", name, value, defaultChecked }), ...children);
}

function placeQuestion() {
  const points = state.project.access_points;
  const kept = points.filter((point) => point.fixed).length;
  const onFocus = ({ target }) => (target.form.goal.value = "count");
  const count = input({
    type: "number",
    name: "count",
    "aria-label": "Count",
    min: 1,
    required: true,
    defaultValue: 3,
    onFocus,
  });
  return question(
    "Place access points",
    "Place",
    ({ goal, count }) => place(goal === "count" ? Number(count) : null),
    choice("goal", "fewest", true, "The fewest that meet every requirement"),
    choice("goal", "count", false, "The best positions for", count),
    kept > 0 && p({ class: "muted" }, "They come in addition to those that you have set by hand, which stay."),
    kept < points.length && p({ class: "muted" }, "They replace those of the last placement."),
  );
}

function scaleQuestion() {
  const { pending, building } = state;
  const hasBuilding = pending && !building.is_empty;
  const units = Object.keys(UNITS_M).map((unit) => option(null, unit));
  return question(
    "How long is this line?",
    "Set scale",
    ({ length, unit, target }) => setScale(length * UNITS_M[unit], target ?? "building"),
    div(
      { class: "row wide-first" },
      label(
        { class: "field" },
        span(null, "Length"),
        input({ type: "number", name: "length", step: "any", min: 0.001, required: true }),
      ),
      label({ class: "field" }, span(null, "Unit"), select({ name: "unit" }, units)),
    ),
    !pending && p({ class: "muted" }, "This storey's walls, zones and access points stretch with the drawing."),
    hasBuilding && currentPlan() && choice("target", "storey", true, "Lay it under this storey"),
    hasBuilding && currentPlan() && choice("target", "above", false, "Make it a new storey on top"),
    hasBuilding && choice("target", "building", !currentPlan(), "Replace the building and its access points"),
  );
}

function conflictQuestion() {
  return question(
    "The file has changed",
    "Save as a copy",
    () => save(true),
    p(null, `${state.file.name} was changed elsewhere after this page opened it, so it stays as it is.`),
    p({ class: "muted" }, "Save your version beside it, or reload the page to see the other one."),
  );
}
