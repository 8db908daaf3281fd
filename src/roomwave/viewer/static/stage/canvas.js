// What both canvases share.

export const ACCENT = "#1f5fd6";
export const INK = "#1b2028";

const MATERIAL_COLOURS = [
  [/concrete|marble/, "#20242c"],
  [/brick/, "#a3391f"],
  [/glass|acrylic/, "#008c9e"],
  [/chipboard|plywood/, "#9c7c4e"],
  [/wood|floorboard/, "#d9791a"],
  [/metal/, "#7141b5"],
  [/board/, "#66707f"],
];

export const materialColour = (name) => MATERIAL_COLOURS.find(([words]) => words.test(name))?.[1] ?? "#3d5a5c";

/** The canvas's context, emptied, sized to the screen's own pixels and measured in CSS pixels. */
export function freshContext(canvas, { clientWidth, clientHeight } = canvas) {
  const [width, height] = [clientWidth, clientHeight].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.lineJoin = "round";
  return context;
}

/** One path through lines of screen points. A line that has a point behind the camera is left out. */
export function pathOf(lines) {
  const path = new Path2D();
  for (const line of lines) {
    if (line.every(Boolean)) line.forEach(([x, y], index) => (index ? path.lineTo(x, y) : path.moveTo(x, y)));
  }
  return path;
}

export function stroke(context, path, colour, width, dashes = []) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width }).setLineDash(dashes);
  context.stroke(path);
}

/** A function that runs `paint` before the next frame, once however often it is called. */
export function onNextFrame(paint) {
  let frame = null;
  return () => {
    frame ??= requestAnimationFrame(() => {
      frame = null;
      paint();
    });
  };
}

/** `make`, which runs again only when one of its arguments is replaced. */
export function remembered(make) {
  let last = { inputs: [] };
  return (...inputs) => {
    if (inputs.some((input, index) => input !== last.inputs[index])) last = { inputs, made: make(...inputs) };
    return last.made;
  };
}
