// The panel of a clicked point: its link's figures and its power-delay profile.

import { RAY_COLOURS, RAY_RANGE_DB } from "../stage/overlay.js";
import { set, state } from "../state.js";
import { closeButton } from "./access-points.js";
import { figure, menuField, panel, tags } from "./controls.js";
import { swatch } from "./legend.js";

const { circle, dd, div, dl, dt, g, line, p, span, svg, text, title } = tags;
const CHART = { width: 300, height: 190, left: 34, right: 10, top: 22, bottom: 32 };

export function linkPanel() {
  const { probe, link, project, band } = state;
  const points = [...project.access_points.entries()].filter(([, { radios }]) =>
    radios.some((radio) => radio.band === band),
  );
  const strongest = probe.from === null && project.access_points[link?.point];
  const choices = [
    [null, strongest ? `Strongest: ${strongest.name}` : "Strongest"],
    ...points.map(([index, { name }]) => [index, name]),
  ];
  return panel(
    `Rays at ${figure(probe.at_m[0], 1)}, ${figure(probe.at_m[1], 1)} m`,
    closeButton(),
    menuField("From", choices, probe.from, (from) => set({ probe: { ...probe, from } })),
    points.length ? linkFacts(link) : p({ class: "muted" }, `No access point has a ${band} GHz radio.`),
  );
}

function linkFacts(link) {
  if (!link) return p({ class: "muted" }, "Tracing…");
  if (link.problem) return p({ class: "problem" }, link.problem);
  if (!link.delay_ns.length) return p({ class: "muted" }, "No ray reaches this point.");
  const fact = (name, value) => div(null, dt(null, name), dd(null, value));
  return [
    dl(
      { class: "facts" },
      fact("Sum of the rays", `${figure(link.total_dbm, 1)} dBm`),
      fact("Delay spread", `${figure(link.delay_spread_ns, 1)} ns`),
      fact("Distance", `${figure(link.distance_m, 1)} m`),
      fact("Line of sight", link.line_of_sight ? "Clear" : "Blocked"),
    ),
    profile(link),
    div(
      { class: "key" },
      Object.entries(RAY_COLOURS).map(([name, colour]) =>
        span(null, swatch(colour), name === "direct" ? "Direct" : "Reflected"),
      ),
    ),
  ];
}

function profile({ delay_ns, received_dbm, reflections, crossings }) {
  const { width, height, left, right, top, bottom } = CHART;
  const high_dbm = 10 * Math.ceil(received_dbm[0] / 10);
  const shown = [...delay_ns.keys()].filter((index) => received_dbm[index] > high_dbm - RAY_RANGE_DB);
  const last_ns = Math.max(...shown.map((index) => delay_ns[index]));
  const step_ns = [2, 5, 10, 25, 50, 100, 250, 500, 1000].find((step) => last_ns <= 5 * step) ?? 5000;
  const delays = Array.from({ length: Math.ceil(last_ns / step_ns) + 1 }, (_, index) => index * step_ns);
  const levels = Array.from({ length: RAY_RANGE_DB / 10 + 1 }, (_, index) => high_dbm - 10 * index);
  const x = (ns) => left + (ns / delays.at(-1)) * (width - left - right);
  const y = (dbm) => top + ((high_dbm - dbm) / RAY_RANGE_DB) * (height - top - bottom);
  function stem(index) {
    const [at, tip] = [x(delay_ns[index]), y(received_dbm[index])];
    const colour = RAY_COLOURS[reflections[index] ? "reflected" : "direct"];
    const events = `reflections: ${reflections[index]}, surfaces crossed: ${crossings[index]}`;
    return g(
      { class: "stem", stroke: colour, fill: colour },
      title(null, `${figure(delay_ns[index], 1)} ns, ${figure(received_dbm[index], 1)} dBm; ${events}`),
      line({ x1: at, x2: at, y1: height - bottom, y2: tip }),
      circle({ cx: at, cy: tip, r: 2 }),
    );
  }
  return svg(
    { class: "profile", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Power-delay profile" },
    text({ x: 0, y: 10 }, "Received power, dBm"),
    levels.map((dbm) => [
      line({ class: "grid", x1: left, x2: width - right, y1: y(dbm), y2: y(dbm) }),
      text({ x: left - 6, y: y(dbm) + 4, "text-anchor": "end" }, figure(dbm)),
    ]),
    delays.map((ns) => text({ x: x(ns), y: height - bottom + 15, "text-anchor": "middle" }, ns)),
    text({ x: (left + width - right) / 2, y: height - 2, "text-anchor": "middle" }, "Delay, ns"),
    shown.toReversed().map(stem),
  );
}
