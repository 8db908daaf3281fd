// The list of access points, and the panel of one.

import { assignChannels } from "../actions.js";
import { changeRadio, newRadio, storeyOf } from "../model/network.js";
import { clearSelection, deleteSelection, select, showStorey } from "../model/selection.js";
import { serverColour } from "../stage/heat.js";
import { chooseTool } from "../stage/tools.js";
import { edit, set, state } from "../state.js";
import { checkField, iconButton, menuField, numberField, panel, row, tags, textButton, textField } from "./controls.js";
import { swatch } from "./legend.js";

const { button, div, span, strong } = tags;
const ANTENNA_TITLES = {
  isotropic: "Isotropic",
  dipole: "Short dipole",
  hw_dipole: "Half-wave dipole",
  tr38901: "Panel (TR 38.901)",
};

export const closeButton = () => iconButton("close", "Close (Esc)", clearSelection);
export const deleteButton = () => textButton("Delete", deleteSelection, { class: "danger", title: "Delete key" });
export const bandChoices = () =>
  Object.keys(state.catalogue.bands)
    .toSorted((a, b) => a - b)
    .map((band) => [band, `${band} GHz`]);

export function pointList() {
  const points = state.project.access_points;
  function one(point, index) {
    const radio = point.radios.find(({ band }) => band === state.band);
    const storey = storeyOf(point);
    const facts = [
      state.building.storeys.length > 1 && state.building.storeys[storey].name,
      radio ? `ch ${radio.channel} · ${radio.power_dbm} dBm` : `no ${state.band} GHz`,
    ];
    function onClick() {
      showStorey(storey);
      select({ kind: "point", index });
    }
    return button(
      { class: "item", onClick },
      swatch(serverColour(index)),
      strong(null, point.name),
      span(null, facts.filter(Boolean).join(" · ")),
    );
  }
  return panel(
    "Access points",
    iconButton("plus", "Add an access point (A)", () => chooseTool("point")),
    points.length ? div({ class: "items" }, points.map(one)) : span({ class: "muted" }, "None yet."),
    row(
      textButton("Place…", () => set({ dialog: { kind: "place" } }), { class: points.length ? "" : "primary" }),
      textButton("Assign channels", assignChannels, { disabled: points.length < 2 }),
    ),
  );
}

export function pointPanel() {
  const { index } = state.selection;
  const point = state.project.access_points[index];
  const change = (changes) => edit(({ access_points }) => Object.assign(access_points[index], changes));
  const move = (axis, value_m) => change({ position_m: point.position_m.with(axis, value_m), fixed: true });
  const { floor_m } = state.building.storeys[storeyOf(point)];
  const bands = bandChoices().map(([band]) => band);
  const freeBand = [state.band, ...bands].find((band) => !point.radios.some((radio) => radio.band === band));
  return panel(
    "Access point",
    closeButton(),
    textField("Name", point.name, (name) => change({ name })),
    row(
      numberField("x", "m", point.position_m[0], (x_m) => move(0, x_m)),
      numberField("y", "m", point.position_m[1], (y_m) => move(1, y_m)),
      numberField("Height", "m", point.position_m[2] - floor_m, (height_m) => move(2, floor_m + height_m), {
        min: 0.01,
      }),
    ),
    checkField("Keep here when placing others", point.fixed, (fixed) => change({ fixed })),
    point.radios.map((radio, slot) =>
      radioCard(index, slot, radio, () => change({ radios: point.radios.toSpliced(slot, 1) })),
    ),
    row(
      textButton("Add radio", () => change({ radios: [...point.radios, newRadio(freeBand ?? state.band)] })),
      deleteButton(),
    ),
  );
}

function radioCard(index, slot, radio, remove) {
  const change = (changes) => changeRadio(index, slot, changes);
  const { channels } = state.catalogue.bands[radio.band];
  const widths = Object.keys(channels).map((width) => [Number(width), `${width} MHz`]);
  const numbers = channels[radio.width_mhz].all.map((channel) => [channel, channel]);
  return div(
    { class: "card", role: "group", "aria-label": `Radio ${slot + 1}` },
    div({ class: "panel-head" }, strong(null, `Radio ${slot + 1}`), iconButton("close", "Remove this radio", remove)),
    row(
      menuField("Band", bandChoices(), radio.band, (band) => change({ band })),
      menuField("Width", widths, radio.width_mhz, (width_mhz) => change({ width_mhz })),
      menuField("Channel", numbers, radio.channel, (channel) => change({ channel })),
    ),
    antennaFields(
      radio.antenna,
      (antenna) => change({ antenna }),
      numberField("Power", "dBm", radio.power_dbm, (power_dbm) => change({ power_dbm }), { min: -60, max: 60 }),
    ),
  );
}

/** An antenna is text, as --tx-antenna takes it: a pattern, then settings. Those without a field here are kept. */
function antennaFields(text, report, powerField) {
  const [first, ...words] = (text ?? "").split(/(?:^|[,;\s]+)(\w+)\s*=/);
  const pattern = first || "isotropic";
  const settings = {};
  for (let at = 0; at < words.length; at += 2)
    settings[words[at].toLowerCase().replace(/_deg$/, "")] = words[at + 1].trim();
  const written = (pattern, settings) => [pattern, ...Object.entries(settings).map((pair) => pair.join("="))].join();
  const patterns = [...new Set([...state.catalogue.antennas, pattern])].map((name) => [
    name,
    ANTENNA_TITLES[name] ?? name,
  ]);
  const angle = (title, name) =>
    numberField(title, "°", Number(settings[name] ?? 0), (degrees) =>
      report(written(pattern, { ...settings, [name]: degrees })),
    );
  return [
    div(
      { class: "row wide-last" },
      powerField,
      menuField("Antenna", patterns, pattern, (name) => report(name === "isotropic" ? null : written(name, settings))),
    ),
    pattern !== "isotropic" && row(angle("Azimuth from +x", "azimuth"), angle("Tilt down", "tilt")),
  ];
}
