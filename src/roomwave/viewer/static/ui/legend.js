// Under the stage: the layer's colours, and every layer's value under the cursor.

import { cellAt } from "../model/network.js";
import { HEAT_OPACITY, serverColour } from "../stage/heat.js";
import { state } from "../state.js";
import { figure, plain, tags } from "./controls.js";

const { div, footer, i, output, span, strong } = tags;
const HEARD_DBM = -120;

export const swatch = (colour) => i({ class: "swatch", style: { background: colour } });

export function legend() {
  const { title, unit, steps, colours } = state.catalogue.layers[state.layer];
  const isShown = !state.pending && !state.building?.is_empty;
  const key = div(
    { class: "legend", "aria-label": "Legend" },
    strong(null, unit ? `${title}, ${unit}` : title),
    steps.length ? ramp(steps, colours) : servers(),
  );
  return footer(null, isShown && key, span({ class: "spacer" }), !state.pending && readout());
}

function ramp(steps, colours) {
  function band(colour, index) {
    const next = (index > 0 && colours[index + 1]) || colour;
    const paint = i({ style: { background: `linear-gradient(to right, ${colour}, ${next})`, opacity: HEAT_OPACITY } });
    return div(null, paint, index > 0 && span(null, plain(steps[index - 1])));
  }
  return div({ class: "ramp" }, colours.map(band));
}

function servers() {
  const one = ({ name, radios }, index) =>
    radios.some(({ band }) => band === state.band) && span(null, swatch(serverColour(index)), name);
  return div({ class: "servers" }, state.project.access_points.map(one));
}

function readout() {
  const { cursor, map, project } = state;
  if (!cursor) return map && span({ class: "muted" }, "Click any spot to see the rays that reach it.");
  const cell = cellAt(cursor);
  const entry = (name, title, text) =>
    div({ class: name === state.layer ? "current" : "" }, span(null, title), strong(null, text));
  const at = (name) => map.layers[name][cell];
  const level = (name) => (at(name) > HEARD_DBM ? `${figure(at(name))} dBm` : "none");
  const values = () => [
    entry("signal", "Signal", level("signal")),
    entry("server", "Server", project.access_points[at("server")]?.name ?? "none"),
    entry("second", "Second", level("second")),
    entry("sinr", "SINR", at("server") < 0 ? "none" : `${figure(at("sinr"))} dB`),
    entry("rate", "Rate", `${figure(at("rate"))} Mbit/s`),
  ];
  const place = entry("place", "x, y in m", `${figure(cursor[0], 1)}, ${figure(cursor[1], 1)}`);
  return output({ class: "readout", "aria-live": "off" }, cell >= 0 && map.indoors[cell] > 0 && values(), place);
}
