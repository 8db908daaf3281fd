// Colours a layer of the map, a pixel to a cell. The browser smooths it when it is enlarged.

import { state } from "../state.js";
import { remembered } from "./canvas.js";

export const HEAT_OPACITY = 0.9;
const SHADES = 512;

const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const pixel = ([red, green, blue]) => ((0xff << 24) | (blue << 16) | (green << 8) | red) >>> 0;

/** A canvas whose pixels are `colour(value)` indoors, with north up. */
function picture({ grid: { rows, columns }, indoors, layers }, layer, colour) {
  const image = new ImageData(columns, rows);
  const pixels = new Uint32Array(image.data.buffer);
  for (let row = 0; row < rows; row++) {
    for (let column = 0, cell = row * columns; column < columns; column++, cell++) {
      if (indoors[cell]) pixels[(rows - 1 - row) * columns + column] = colour(layers[layer][cell]);
    }
  }
  const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Which of the server layer's colours an access point has. The first is for none, -1, and the others repeat. */
const serverShade = (index) => 1 + (index % (state.catalogue.layers.server.colours.length - 1));
export const serverColour = (index) => state.catalogue.layers.server.colours[serverShade(index)];

/** From values to pixels: the first colour under the first step, then each step's colour, blending into the next. */
function ramp({ steps, colours }) {
  const [none, ...stops] = colours.map(channels);
  const [low, size] = [steps[0], (steps.at(-1) - steps[0]) / SHADES];
  const shades = Uint32Array.from({ length: SHADES + 1 }, (_, shade) => {
    const value = low + shade * size;
    const from = Math.min(
      steps.findLastIndex((step) => step <= value),
      steps.length - 2,
    );
    const share = (value - steps[from]) / (steps[from + 1] - steps[from]);
    return pixel(stops[from].map((start, channel) => start + (stops[from + 1][channel] - start) * share));
  });
  return (value) => (value < low ? pixel(none) : shades[Math.min(SHADES, Math.round((value - low) / size))]);
}

const colouring = remembered((style) => {
  if (style.steps.length) return ramp(style);
  const pixels = style.colours.map((hex) => pixel(channels(hex)));
  return (server) => pixels[serverShade(server)];
});

export const heatPicture = remembered((map, layer) => picture(map, layer, colouring(state.catalogue.layers[layer])));

/** White where a layer is under a level. */
export const missPicture = remembered((map, layer, level) =>
  picture(map, layer, (value) => (value < level ? 0xffffffff : 0)),
);

export function mapBounds({ grid: { x0_m, y0_m, cell_m, rows, columns } }) {
  return [x0_m, y0_m, x0_m + columns * cell_m, y0_m + rows * cell_m];
}
