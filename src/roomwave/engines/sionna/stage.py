"""One of our scenes, loaded into Sionna RT."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from roomwave.engines import Setup
from roomwave.engines.sionna.runtime import mi, rt, running
from roomwave.scene.writers import sionna_xml

_STEP_PAST_HIT_M = 1e-3


class Stage:
    """Sionna's scene, moved so that `origin_m` is its origin: float32 is too coarse kilometres from it."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        scene = setup.scene
        self.origin_m = np.median(scene.triangles_m[:, 0], axis=0).round() if len(scene) else np.zeros(3)
        with running(setup.threads), TemporaryDirectory() as folder:
            self.scene = self._loaded(Path(folder) / "scene.xml") if len(scene) else rt.load_scene()
            self.scene.frequency = setup.frequency_hz
            self.scene.add(rt.Transmitter("tx", [0, 0, 0]))

    def _loaded(self, path: Path) -> Any:
        sionna_xml.write(self.setup.scene.translated(-self.origin_m), path, self.setup.frequency_hz)
        # Only triangles that share their vertices make a wedge, and merged shapes must be welded again.
        return rt.load_scene(str(path), remove_duplicate_vertices=self.setup.diffraction)

    @property
    def effects(self) -> dict[str, bool]:
        """The switches that both of Sionna's solvers take."""
        diffraction = bool(self.setup.diffraction)
        return {
            "diffraction": diffraction,
            "edge_diffraction": diffraction,
            "diffuse_reflection": bool(self.setup.scattering),
        }

    def place_transmitter(self, tx_m: np.ndarray) -> None:
        self.scene.get("tx").position = (tx_m - self.origin_m).tolist()

    def place_receivers(self, rx_m: np.ndarray) -> None:
        for name in list(self.scene.receivers):
            self.scene.remove(name)
        for index, position_m in enumerate(rx_m - self.origin_m):
            self.scene.add(rt.Receiver(f"rx{index}", position_m.tolist()))

    def crossings(self, tx_m: np.ndarray, rx_m: np.ndarray, most: int) -> np.ndarray:  # [links]
        """How many surfaces the straight line to each receiver crosses, counted up to `most`."""
        lengths_m = np.linalg.norm(rx_m - tx_m, axis=1)
        directions = (rx_m - tx_m) / lengths_m[:, None]
        gone_m, counts = np.zeros(len(rx_m)), np.zeros(len(rx_m), int)
        for _ in range(most):
            starts_m = tx_m - self.origin_m + np.minimum(gone_m, lengths_m)[:, None] * directions
            ray = mi.Ray3f(mi.Point3f(starts_m.T.astype(np.float32)), mi.Vector3f(directions.T.astype(np.float32)))
            gone_m += self.scene.mi_scene.ray_intersect_preliminary(ray).t.numpy() + _STEP_PAST_HIT_M
            if not (crossed := gone_m < lengths_m).any():
                break
            counts += crossed
        return counts

    def faces(self, objects: np.ndarray, primitives: np.ndarray) -> np.ndarray:
        """Our scene's triangle for each of Sionna's (object id, primitive) pairs."""
        faces = np.empty(len(objects), np.int64)
        for object_id in np.unique(objects):
            chosen = objects == object_id
            faces[chosen] = self._faces_by_object[object_id][primitives[chosen]]
        return faces

    @cached_property
    def _faces_by_object(self) -> dict[int, np.ndarray]:
        # Sionna merges and reorders shapes as it loads them, so triangles are known again by their centres.
        centres = KDTree(self.setup.scene.triangles_m.mean(axis=1) - self.origin_m)
        found = {}
        for thing in self.scene.objects.values():
            vertices_m = thing.mi_mesh.vertex_positions_buffer().numpy().reshape(-1, 3)
            corners = thing.mi_mesh.faces_buffer().numpy().reshape(-1, 3)
            found[thing.object_id] = centres.query(vertices_m[corners].mean(axis=1))[1]
        return found
