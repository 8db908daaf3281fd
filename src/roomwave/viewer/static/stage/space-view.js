// The view in three dimensions: the storey cut open from above, with the map on its floor. It draws only on demand.

import { ask, lane } from "../api.js";
import { segmentsOf } from "../model/lines.js";
import { clientZ, currentStorey } from "../model/network.js";
import { complain, set, state, waitFor, watch } from "../state.js";
import * as three from "../vendor/three.js";
import { INK, onNextFrame } from "./canvas.js";
import { HEAT_OPACITY, heatPicture, mapBounds } from "./heat.js";

const MAP_ABOVE_FLOOR_M = 0.05;
const FILLED = 0.93; // of the view, by a building that is fitted to it

export function startSpaceView(canvas) {
  const renderer = new three.WebGLRenderer({ canvas, antialias: true, alpha: true });
  renderer.localClippingEnabled = true;
  const eye = new three.PerspectiveCamera(32);
  eye.up.set(0, 0, 1);
  const controls = Object.assign(new three.OrbitControls(eye, canvas), { maxPolarAngle: 1.5, zoomToCursor: true });
  const { world, solids, outline, heat, roof } = furnish();
  let origin = new three.Vector3(); // the mesh's coordinates count from here, since float32 cannot hold a site's
  let lastFramed = null;

  const isShown = () => state.view === "3d";
  const draw = onNextFrame(() => isShown() && renderer.render(world, eye));

  function rayThrough([x, y]) {
    const caster = new three.Raycaster();
    caster.setFromCamera(new three.Vector2((2 * x) / canvas.clientWidth - 1, 1 - (2 * y) / canvas.clientHeight), eye);
    return caster;
  }

  function toWorld(at, z_m = currentStorey().floor_m) {
    const level = new three.Plane(new three.Vector3(0, 0, 1), origin.z - z_m);
    return rayThrough(at).ray.intersectPlane(level, new three.Vector3())?.add(origin).toArray().slice(0, 2) ?? null;
  }

  function toScreen([x_m, y_m, z_m = clientZ()]) {
    const { x, y, z } = new three.Vector3(x_m, y_m, z_m).sub(origin).project(eye);
    return Math.abs(z) > 1 ? null : [((1 + x) * canvas.clientWidth) / 2, ((1 - y) * canvas.clientHeight) / 2];
  }

  /** The spot on the plan of whatever shows under a point. */
  function pick(at) {
    const hits = rayThrough(at).intersectObject(solids);
    const hit = hits.find(({ point }) => point.z <= roof.constant);
    return hit ? hit.point.add(origin).toArray().slice(0, 2) : toWorld(at);
  }

  function zoom(factor) {
    eye.position.sub(controls.target).divideScalar(factor).add(controls.target);
    controls.update();
  }

  function fit() {
    const [x0, y0, x1, y1] = state.building.bounds_m;
    controls.target.set((x0 + x1) / 2, (y0 + y1) / 2, currentStorey().floor_m).sub(origin);
    const radius_m = Math.max(Math.hypot(x1 - x0, y1 - y0), 5) / 2;
    const from = x1 - x0 >= y1 - y0 ? [-0.3, -1, 1.15] : [1, -0.3, 1.15];
    eye.position.copy(controls.target).add(new three.Vector3(...from).setLength(4 * radius_m));
    Object.assign(eye, { near: radius_m / 100, far: radius_m * 40 }).updateProjectionMatrix();
    controls.maxDistance = radius_m * 20;
    controls.update();
    const { floor_m } = currentStorey();
    const corners = [x0, x1].flatMap((x) =>
      [y0, y1].flatMap((y) => [floor_m, floor_m + roof.constant].map((z) => [x, y, z])),
    );
    // Perspective makes one step miss, so a few close in on filling the view.
    for (let step = 0; step < 4; step++) {
      eye.updateMatrixWorld();
      const seen = corners.map((corner) => new three.Vector3(...corner).sub(origin).project(eye));
      zoom(Math.sqrt(FILLED / Math.max(...seen.flatMap(({ x, y }) => [Math.abs(x), Math.abs(y)]))));
    }
  }

  function refresh() {
    if (!isShown()) return;
    eye.updateProjectionMatrix();
    eye.updateMatrixWorld();
    set({ camera: { toScreen, toWorld, pick, fit, zoom } });
    draw();
  }

  function resize() {
    renderer.setPixelRatio(devicePixelRatio);
    renderer.setSize(canvas.clientWidth, canvas.clientHeight, false);
    eye.aspect = canvas.clientWidth / canvas.clientHeight;
    refresh();
  }

  function showMap() {
    heat.visible = Boolean(state.map);
    if (state.map) {
      const [x0, y0, x1, y1] = mapBounds(state.map);
      heat.material.map?.dispose();
      heat.material.map = new three.CanvasTexture(heatPicture(state.map, state.layer));
      heat.material.map.colorSpace = three.SRGBColorSpace;
      heat.material.needsUpdate = true;
      heat.scale.set(x1 - x0, y1 - y0, 1);
      heat.position.set((x0 + x1) / 2, (y0 + y1) / 2, currentStorey().floor_m + MAP_ABOVE_FLOOR_M).sub(origin);
    }
    draw();
  }

  let meshed = null;
  const showBuilding = lane(async () => {
    const { building, project } = state;
    if (!isShown() || building === meshed) return;
    const mesh = await waitFor(ask("mesh", { project, storey: building.storey })).catch(complain);
    if (!mesh) return;
    meshed = building;
    const moved = origin.clone().sub((origin = new three.Vector3(...mesh.origin_m)));
    roof.constant = mesh.top_m;
    fill(solids, mesh.corners_m).setAttribute("color", linearColours(mesh.colours));
    fill(outline, Float32Array.from([...segmentsOf(mesh.outline_m)].flat().flatMap(([x, y]) => [x, y, mesh.top_m])));
    showMap();
    const framed = `${building.bounds_m.map(Math.round)} ${building.storey}`;
    if (framed !== lastFramed) fit();
    else for (const point of [eye.position, controls.target]) point.add(moved);
    lastFramed = framed;
    refresh();
  });

  controls.addEventListener("change", refresh);
  new ResizeObserver(resize).observe(canvas);
  resize();
  watch(() => [state.view], refresh);
  watch(() => [state.view, state.building], showBuilding);
  watch(
    () => [state.view, state.map, state.layer],
    () => isShown() && showMap(),
  );
}

function furnish() {
  const roof = new three.Plane(new three.Vector3(0, 0, -1), 0);
  const solids = new three.Mesh(
    new three.BufferGeometry(),
    new three.MeshLambertMaterial({
      vertexColors: true,
      flatShading: true,
      side: three.DoubleSide,
      clippingPlanes: [roof],
    }),
  );
  const outline = new three.LineSegments(new three.BufferGeometry(), new three.LineBasicMaterial({ color: INK }));
  const heat = new three.Mesh(
    new three.PlaneGeometry(),
    new three.MeshBasicMaterial({
      transparent: true,
      opacity: HEAT_OPACITY,
      polygonOffset: true,
      polygonOffsetFactor: -2,
    }),
  );
  heat.visible = false;
  const sky = new three.HemisphereLight("#ffffff", "#c9cdd4", 2.3);
  sky.position.set(0, 0, 1);
  const sun = new three.DirectionalLight("#ffffff", 1.3);
  sun.position.set(-0.35, -0.8, 0.7);
  return { world: new three.Scene().add(solids, outline, heat, sky, sun), solids, outline, heat, roof };
}

function fill(object, corners_m) {
  object.geometry.dispose();
  object.geometry = new three.BufferGeometry().setAttribute("position", new three.BufferAttribute(corners_m, 3));
  return object.geometry;
}

/** Corners' colours from faces', paled so that the map stands out, in the linear light that three.js shades in. */
function linearColours(faces) {
  const linear = Uint8Array.from({ length: 256 }, (_, value) => 255 * (0.45 + (0.55 * value) / 255) ** 2.2);
  const corners = new Uint8Array(3 * faces.length);
  for (let at = 0; at < corners.length; at++) corners[at] = linear[faces[3 * Math.floor(at / 9) + (at % 3)]];
  return new three.BufferAttribute(corners, 3, true);
}
