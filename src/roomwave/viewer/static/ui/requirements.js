// Requirements met or missed, and the panel of one zone.

import { select, showStorey } from "../model/selection.js";
import { chooseTool } from "../stage/tools.js";
import { edit, set, state } from "../state.js";
import { bandChoices, closeButton, deleteButton } from "./access-points.js";
import {
  checkField,
  icon,
  iconButton,
  menuField,
  numberField,
  panel,
  plain,
  row,
  tags,
  textButton,
  textField,
} from "./controls.js";

const { button, div, i, p, span, strong } = tags;
const USUAL_LEVELS = { signal: -67, second: -75, sinr: 20, rate: 100 };

export function requirementList() {
  return panel(
    "Requirements",
    iconButton("plus", "Draw a zone (Z)", () => chooseTool("zone")),
    state.verdicts?.problem && p({ class: "problem" }, state.verdicts.problem),
    div({ class: "zones" }, state.project.zones.map(zoneSummary)),
    !state.project.zones.length && textButton("Add one for the whole building", addWholeBuilding),
  );
}

function addWholeBuilding() {
  edit(({ zones }) => zones.push(...structuredClone(state.catalogue.project.zones)));
}

function zoneSummary(zone, index) {
  function open() {
    showStorey(zone.storey ?? state.storey);
    select({ kind: "zone", index });
  }
  return div(
    null,
    button(
      { class: "item", title: "Edit this zone", onClick: open },
      strong(null, zone.name),
      span(null, zone.forbidden && "no access points"),
      icon("edit"),
    ),
    zone.requirements.map((wanted, slot) => verdictRow(zone, index, wanted, slot)),
  );
}

function verdictRow(zone, zoneIndex, wanted, index) {
  const { title, unit } = state.catalogue.layers[wanted.layer];
  const verdict = state.verdicts?.zones?.[zoneIndex]?.[index];
  const isFocused = state.focus?.zone === zoneIndex && state.focus.index === index;
  function onClick() {
    showStorey(zone.storey ?? state.storey);
    set({ focus: isFocused ? null : { zone: zoneIndex, index }, layer: wanted.layer, band: wanted.band });
  }
  const outcome = verdict ? (verdict.met ? "met" : "missed") : "unknown";
  return button(
    { class: `verdict ${outcome}`, "aria-pressed": isFocused, title: "Hatch where it is missed", onClick },
    span({ class: "words" }, `${title} ≥ ${plain(wanted.at_least)} ${unit} at ${wanted.band} GHz`),
    span({ class: "badge" }, verdict && [icon(verdict.met ? "check" : "close"), verdict.met ? "Met" : "Missed"]),
    span(
      { class: "bar" },
      i({ style: { width: `${100 * (verdict?.share ?? 0)}%` } }),
      i({ style: { left: `${100 * wanted.share}%` } }),
    ),
    span(
      { class: "shares" },
      strong(null, verdict?.percent ?? "–"),
      ` of the area, ${Number((100 * wanted.share).toFixed(1))}% wanted`,
    ),
  );
}

export function zonePanel() {
  const { index } = state.selection;
  const zone = state.project.zones[index];
  const change = (changes) => edit(({ zones }) => Object.assign(zones[index], changes));
  const storeys = [[null, "Every storey"], ...state.building.storeys.map(({ name }, index) => [index, name])];
  const add = () =>
    change({ requirements: [...zone.requirements, { ...state.catalogue.requirement, band: state.band }] });
  function card(wanted, slot) {
    const update = (changes) => change({ requirements: zone.requirements.with(slot, { ...wanted, ...changes }) });
    const remove = () => change({ requirements: zone.requirements.toSpliced(slot, 1) });
    const { layers } = state.catalogue;
    const measures = Object.keys(USUAL_LEVELS).map((name) => [name, layers[name].title]);
    return div(
      { class: "card", role: "group", "aria-label": `Requirement ${slot + 1}` },
      div(
        { class: "panel-head" },
        strong(null, `Requirement ${slot + 1}`),
        iconButton("close", "Remove this requirement", remove),
      ),
      row(
        menuField("Measure", measures, wanted.layer, (layer) => update({ layer, at_least: USUAL_LEVELS[layer] })),
        menuField("Band", bandChoices(), wanted.band, (band) => update({ band })),
      ),
      row(
        numberField("At least", layers[wanted.layer].unit, wanted.at_least, (at_least) => update({ at_least })),
        numberField("Of the area", "%", 100 * wanted.share, (percent) => update({ share: percent / 100 }), {
          min: 1,
          max: 100,
        }),
      ),
    );
  }
  return panel(
    "Zone",
    closeButton(),
    row(
      textField("Name", zone.name, (name) => change({ name })),
      storeys.length > 2 && menuField("On", storeys, zone.storey, (storey) => change({ storey })),
    ),
    zone.polygon_m && checkField("Place no access points here", zone.forbidden, (forbidden) => change({ forbidden })),
    zone.requirements.map(card),
    row(textButton("Add requirement", add), deleteButton()),
  );
}
