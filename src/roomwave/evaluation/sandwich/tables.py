"""The scores of one scene on its test sets: the paper's Tables II and III, and what holds from positions alone."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from roomwave.data.sandwich.labels import ENGINE_OPTIONS, Dataset
from roomwave.data.sandwich.splits import TEST_SPLITS
from roomwave.engines.sandwich.paths import PROPOSALS
from roomwave.evaluation.sandwich import metrics
from roomwave.evaluation.sandwich.metrics import Seeded
from roomwave.evaluation.sandwich.neighbours import from_neighbours
from roomwave.evaluation.sandwich.regressors import searched
from roomwave.models.sandwich import estimator
from roomwave.models.sandwich.links import MAX_PATHS, Links
from roomwave.models.sandwich.policy import Policy
from roomwave.predictor import Predictor

NEIGHBOURS = {"knn_1": 1, "knn_2": 6}


def seeded_rays(policy: Policy, links: Links) -> Seeded:
    """A ray for each indirect true path, of which the policy is given the launch direction alone."""
    link, slot = np.nonzero(links.indirect)
    episodes = policy.follow(links.tx_m[link], links.rx_m[link], links.directions[link, slot, 0])
    return Seeded(episodes.padded_directions, episodes.segments)


def found_paths(predictor: Predictor, links: Links, slots: int = PROPOSALS + 1, **options: Any) -> Links:
    """What an engine finds from the positions of these links."""
    parts = []
    for run in links.by_transmitter():
        paths = predictor.paths(links.tx_m[run[0]], links.rx_m[run], links.depth, links.depth, slots, **options)
        parts.append(Links.from_paths(paths, links.depth, slots))
    return Links.joined(parts)


def sampled(links: Links, count: int | None) -> Links:
    """At most `count` links that have paths, evenly spaced."""
    heard = np.flatnonzero(links.valid.any(axis=1))
    return links[heard[np.linspace(0, len(heard) - 1, min(count or len(heard), len(heard))).round().astype(int)]]


def quick_scores(dataset: Dataset, weights: Path, links: Links, threads: int | None = None) -> dict[str, float]:
    """The two scores that need no estimator."""
    links, predictor = sampled(links, None), _predictor(dataset, weights, threads)
    rays = seeded_rays(Policy.load(weights, dataset.scene), links)
    return {
        "seeded_angle_mae_rad": metrics.angle_mae_rad(rays, links),
        "blind_power_found": metrics.power_found(found_paths(predictor, links), links),
    }


def evaluate(
    dataset: Dataset,
    weights: Path,
    others: Mapping[str, Path],  # further weights to compare, by name
    *,
    max_links: int | None = None,  # of each test set
    threads: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, Any]:
    scene, centre_m = dataset.scene, dataset.scene.bounds_m.mean(axis=0)
    folders = {"sandwich": weights, **others}
    policies = {name: Policy.load(folder, scene) for name, folder in folders.items()}
    train, tests = sampled(dataset.links("train"), None), [sampled(dataset.links(s), max_links) for s in TEST_SPLITS]

    regressors: dict[str, estimator.Regressor] = {}
    settings = {}
    tasks = {
        "estimator": estimator.path_examples,
        "mlp": estimator.link_examples,
        "mlp_angles": estimator.direction_examples,
    }
    stages = len(tasks) + len(tests)
    for name, examples_of in tasks.items():
        progress(len(regressors), stages)
        regressors[name], best = searched(partial(examples_of, centre_m=centre_m), train, threads)
        settings[name] = best._asdict()
    gain_of = partial(estimator.estimated_gain_db, regressors["estimator"], centre_m=centre_m)

    result: dict[str, Any] = {"labeller": dataset.labeller}
    for index, (split, links) in enumerate(zip(TEST_SPLITS, tests, strict=True)):
        progress(len(tasks) + index, stages)
        rays = {name: seeded_rays(policy, links) for name, policy in policies.items()}
        found = {name: found_paths(_predictor(dataset, folder, threads), links) for name, folder in folders.items()}
        gains_db = {"estimator": gain_of(links)} | {
            name: gain_of(it.strongest(MAX_PATHS)) for name, it in found.items()
        }
        found["random"] = found_paths(_predictor(dataset, weights, threads), links, 4 * PROPOSALS, random_launches=True)
        directions = estimator.directions_without_rays(regressors["mlp_angles"], links, centre_m)
        # The MLP does not say where a path ends, so it is told.
        rays["mlp"] = Seeded(directions, links.segments[links.indirect])
        gains_db["mlp"] = estimator.gain_without_rays_db(regressors["mlp"], links, centre_m)
        for name, count in NEIGHBOURS.items():
            rays[name], gains_db[name] = from_neighbours(train, links, count)
        result[split] = _scores(links, rays, found, gains_db)
    return result | {"train_links": len(train), "settings": settings}


def _scores(
    links: Links, rays: Mapping[str, Seeded], found: Mapping[str, Links], gains_db: Mapping[str, np.ndarray]
) -> dict[str, Any]:
    angles = {name: angle_scores(seeded, links) for name, seeded in rays.items()}
    gains = {
        name: {
            "mae_db": float(np.abs(gain_db - links.total_gain_db).mean()),
            "mae_to_estimator_db": float(np.abs(gain_db - gains_db["estimator"]).mean()),
            "kl_divergence": metrics.kl_divergence(gains_db["estimator"], gain_db),
        }
        for name, gain_db in gains_db.items()
    }
    power = {name: metrics.power_found(paths, links) for name, paths in found.items()}
    return {
        "links": len(links),
        "seeded_paths": int(links.indirect.sum()),
        "seeded_angle_mae_rad": angles["sandwich"]["mae_rad"],
        "released_metric_rad": angles["sandwich"]["released_metric_rad"],
        "blind_power_found": power["sandwich"],
        "random_power_found": power["random"],
        "gain_gap_db": gains["sandwich"]["mae_db"] - gains["estimator"]["mae_db"],
        "estimator_lead_db": gains["mlp"]["mae_db"] - gains["estimator"]["mae_db"],
        "power_found": power,
        "table_2": gains,
        "table_3": angles,
    }


def angle_scores(rays: Seeded, links: Links) -> dict[str, Any]:
    released_rad = metrics.released_errors_rad(rays, links)
    return {
        "mae_rad": metrics.angle_mae_rad(rays, links),
        "released_metric_rad": float(released_rad.mean()),
        "released_geometric_mean_rad": metrics.geometric_mean_rad(released_rad),
        "mae_by_segments_rad": metrics.angle_mae_by_length_rad(rays, links),
    }


def links_per_second(dataset: Dataset, weights: Path, engines: list[str], threads: int | None) -> dict[str, float]:
    """Each engine's rate on one test transmitter, with diffraction, once it is warm."""
    links, rates = dataset.links(TEST_SPLITS[0]), {}
    rx_m = np.unique(links.rx_m, axis=0)
    for engine in engines:
        predictor = _predictor(dataset, weights, threads, engine)
        count, options = (32, ENGINE_OPTIONS[engine]) if engine == "sionna" else (256, {})
        trace: Callable[..., Any] = partial(
            predictor.paths, links.tx_m[0], max_reflections=links.depth, max_depth=links.depth, **options
        )
        trace(rx_m[:1])
        started = time.perf_counter()
        rates[engine] = len(trace(rx_m[:count])) / (time.perf_counter() - started)
    return rates


def _predictor(dataset: Dataset, weights: Path, threads: int | None, engine: str = "sandwich") -> Predictor:
    given = weights if engine == "sandwich" else None
    return Predictor(dataset.scene, dataset.frequency_hz, engine, diffraction=True, weights=given, threads=threads)
