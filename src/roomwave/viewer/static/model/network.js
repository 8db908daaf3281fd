// Access points and zones.

import { commit, edit, set, state } from "../state.js";
import { clamp, toCentimetre } from "./lines.js";

const MARGIN_M = 20; // within the distance from the building at which a transmitter is refused
const UNDER_CEILING_M = 0.1;

export const currentStorey = () => state.building.storeys[state.building.storey];
export const clientZ = () => currentStorey().floor_m + state.project.settings.client_height_m;

/** As Scene.storey_at has it. */
export function storeyOf({ position_m }) {
  return Math.max(
    0,
    state.building.storeys.findLastIndex((storey) => storey.floor_m < position_m[2] - 1e-3),
  );
}

/** The access points of the storey that shows, each with its index. */
export function pointsHere() {
  return [...state.project.access_points.entries()].filter(([, point]) => storeyOf(point) === state.building.storey);
}

function nearBuilding(at_m) {
  const [x0, y0, x1, y1] = state.building.bounds_m;
  const [x, y] = at_m;
  return [clamp(x, x0 - MARGIN_M, x1 + MARGIN_M), clamp(y, y0 - MARGIN_M, y1 + MARGIN_M)].map(toCentimetre);
}

function freeName(word, named) {
  const taken = new Set(named.map(({ name }) => name));
  let number = 1;
  while (taken.has(`${word} ${number}`)) number++;
  return `${word} ${number}`;
}

export const newRadio = (band) => ({ ...state.catalogue.bands[band].radio });

export function addPoint(at_m) {
  const { floor_m, ceiling_m } = currentStorey();
  edit(({ access_points, settings }) => {
    const z_m = Math.min(floor_m + settings.mount_heights_m[0], ceiling_m - UNDER_CEILING_M);
    const radios = structuredClone(settings.radios);
    if (!radios.some(({ band }) => band === state.band)) radios.push(newRadio(state.band));
    for (const radio of radios) radio.channel = leastUsedChannel(radio, access_points);
    const position_m = [...nearBuilding(at_m), toCentimetre(z_m)];
    access_points.push({ name: freeName("AP", access_points), position_m, radios, fixed: true });
  });
  set({ selection: { kind: "point", index: state.project.access_points.length - 1 }, probe: null });
}

function leastUsedChannel({ band, width_mhz }, points) {
  const radios = points.flatMap((point) => point.radios).filter((radio) => radio.band === band);
  const uses = (channel) => radios.filter((radio) => radio.channel === channel).length;
  const { distinct, all } = state.catalogue.bands[band].channels[width_mhz];
  const allowed = state.project.settings.channels[band]?.filter((channel) => all.includes(channel));
  return (allowed?.length ? allowed : distinct).toSorted((a, b) => uses(a) - uses(b))[0];
}

/** What is moved by hand is also fixed, so that placement leaves it there. */
export function movePoint(index, at_m, isSameStep = false) {
  // Not by `edit`, whose copy of everything would have all of it drawn again at each step of a drag.
  const points = state.project.access_points;
  const position_m = [...nearBuilding(at_m), points[index].position_m[2]];
  const access_points = points.with(index, { ...points[index], position_m, fixed: true });
  commit({ ...state.project, access_points }, isSameStep);
}

/** Change a radio's settings, and keep its width and channel among those that its band has. */
export function changeRadio(index, slot, changes) {
  edit(({ access_points }) => {
    const radio = Object.assign(access_points[index].radios[slot], changes);
    const { channels } = state.catalogue.bands[radio.band];
    if (!(radio.width_mhz in channels)) radio.width_mhz = 20;
    if (!channels[radio.width_mhz].all.includes(radio.channel)) radio.channel = leastUsedChannel(radio, access_points);
  });
}

export function addZone(polygon_m) {
  edit(({ zones }) => {
    const requirements = [{ ...state.catalogue.requirement, band: state.band }];
    zones.push({ name: freeName("Zone", zones), polygon_m, storey: state.storey, requirements, forbidden: false });
  });
  set({ selection: { kind: "zone", index: state.project.zones.length - 1 }, probe: null });
}

/** The zones that are drawn on the storey that shows, each with its index. */
export function zonesHere() {
  return [...state.project.zones.entries()].filter(
    ([, { polygon_m, storey }]) => polygon_m && (storey ?? state.storey) === state.storey,
  );
}

/** The index of the map's cell at a point, or -1. */
export function cellAt([x_m, y_m]) {
  if (!state.map) return -1;
  const { x0_m, y0_m, cell_m, rows, columns } = state.map.grid;
  const [column, row] = [Math.floor((x_m - x0_m) / cell_m), Math.floor((y_m - y0_m) / cell_m)];
  return column >= 0 && column < columns && row >= 0 && row < rows ? row * columns + column : -1;
}

/** The index of the access point whose rays show, or null. */
export function linkedPoint() {
  if (!state.probe) return null;
  const points = state.project.access_points;
  const candidates = [state.probe.from, state.map?.layers.server[cellAt(state.probe.at_m)], ...points.keys()];
  return candidates.find((index) => points[index]?.radios.some(({ band }) => band === state.band)) ?? null;
}
