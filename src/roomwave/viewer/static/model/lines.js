// Points [x, y] and lines through them.

export const distance = (a, b) => Math.hypot(b[0] - a[0], b[1] - a[1]);
export const between = (a, b, share) => [a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share];
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const toMillimetre = (metres) => Math.round(metres * 1000) / 1000;
export const toCentimetre = (metres) => Math.round(metres * 100) / 100;

/** How far along the line each of its corners lies. */
export function cornerDistances(line) {
  let along = 0;
  return line.map((corner, index) => (along += index ? distance(line[index - 1], corner) : 0));
}

export const lengthOf = (line) => cornerDistances(line).at(-1);

/** The line's nearest spot: where it is, how far `along` the line, and its `gap` to the point. */
export function nearestOn(line, point) {
  let best = { at: line[0], along: 0, gap: distance(line[0], point) };
  let start = 0;
  for (let index = 1; index < line.length; index++) {
    const [a, b] = [line[index - 1], line[index]];
    const length = distance(a, b);
    const reach = (point[0] - a[0]) * (b[0] - a[0]) + (point[1] - a[1]) * (b[1] - a[1]);
    const share = clamp(reach / (length * length || 1), 0, 1);
    const at = between(a, b, share);
    const gap = distance(at, point);
    if (gap < best.gap) best = { at, along: start + share * length, gap };
    start += length;
  }
  return best;
}

export function pointAlong(line, along) {
  const corners = cornerDistances(line);
  const next = corners.findIndex((corner) => corner > along);
  if (next < 1) return next === 0 ? line[0] : line.at(-1);
  return between(line[next - 1], line[next], (along - corners[next - 1]) / (corners[next] - corners[next - 1]));
}

/** The part of a line between two distances along it. */
export function stretch(line, from, to) {
  const corners = cornerDistances(line);
  const inner = line.filter((_, index) => corners[index] > from + 1e-6 && corners[index] < to - 1e-6);
  return [pointAlong(line, from), ...inner, pointAlong(line, to)];
}

/** The candidate with the least `gap`, if that is within `reach`. */
export function closest(candidates, reach) {
  let best = null;
  for (const candidate of candidates) if (candidate.gap <= (best?.gap ?? reach)) best = candidate;
  return best;
}

/** The segments in a flat array of x0, y0, x1, y1. */
export function* segmentsOf(flat) {
  for (let at = 0; at < flat.length; at += 4) {
    yield [
      [flat[at], flat[at + 1]],
      [flat[at + 2], flat[at + 3]],
    ];
  }
}
