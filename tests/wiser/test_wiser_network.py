from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn

from roomwave.models.wiser import bundles, corridor, map_decoder
from roomwave.models.wiser.config import ABLATIONS, PRESETS, configured
from roomwave.models.wiser.encoder import grouped
from roomwave.models.wiser.frame import scene_voxels
from roomwave.models.wiser.layers import CrossAttention, Padded, SelfAttention
from roomwave.models.wiser.links import link_features
from roomwave.models.wiser.losses import TrueTaps, map_loss, set_loss, tap_loss
from roomwave.models.wiser.matching import hungarian
from roomwave.models.wiser.neighbourhoods import neighbourhood_sums
from roomwave.models.wiser.network import Wiser
from roomwave.models.wiser.room import Room
from roomwave.models.wiser.shell import IMAGES
from roomwave.models.wiser.tap_decoder import Slots
from roomwave.predictor import Predictor
from roomwave.results.grid import Grid
from roomwave.scene.scene import Part, Scene
from roomwave.scene.shapes import box
from roomwave.training.loop import Phase, Schedule, train

COMPACT = PRESETS["compact"]


def shoebox(*size_m):
    return Scene.from_parts([Part(box((0, 0, 0), size_m), "concrete")])


def room_of(scene, config=COMPACT):
    return Room(scene_voxels(scene, 5.5e9, 0.1), config)


def shapes(module, kind=nn.Linear):
    return [tuple(layer.weight.shape[1::-1]) for layer in module.modules() if isinstance(layer, kind)]


def test_the_paper_preset_has_the_dimensions_of_appendix_a():
    with torch.device("meta"):
        network = Wiser(config := PRESETS["paper"], 5.5e9)
    encoder, maps, taps = network.encoder, network.map_decoder, network.tap_decoder
    block = [(512, 1536), (512, 512), (512, 2048), (2048, 512)]
    assert (config.voxel_m, config.merged_voxels, config.heads, encoder.embedding) == (0.1, 1, 8, None)
    assert [shapes(stage) for stage in encoder.stages] == [3 * block] * 3
    assert shapes(encoder.tx_code) == [(48, 128), (128, 128), (128, 512), (512, 512)]
    assert shapes(encoder.tx_blocks) == 3 * [*block, (512, 3072)]
    assert (shapes(maps.query), shapes(maps.relation)) == ([(130, 512), (512, 512)], [(8, 512), (512, 512)])
    assert (config.corridor_tokens, config.plane_window, corridor.radii_m(10.0)) == (192, 36, (1.0, 1.35))
    assert (shapes(maps.cross), shapes(maps.ffns), shapes(maps.plane)) == (16 * block[1:2], 4 * block[2:], 2 * block)
    residual, head = [(256, 512), (512, 256)], maps.head
    assert shapes(head) == [(512, 256)]
    assert shapes(head.full_size, nn.Conv2d) == [(259, 256), *8 * residual]
    assert shapes(head.half_size, nn.Conv2d) == [(256, 512), *4 * [(512, 1024), (1024, 512)], (512, 256)]
    assert shapes(head.fusion, nn.Conv2d) == [(512, 256), *3 * residual, (256, 1)]
    assert (taps.slots.shape, shapes(taps.receiver)) == ((8, 512), [(48, 512), (512, 512)])
    assert shapes(taps.layers) == 6 * [*block[:2], *4 * block[1:2], *block[2:]]
    assert shapes(taps.heads) == 3 * [(512, 1024), (1024, 512), (512, 512), (512, 1)]
    assert (config.delay_range_ns, config.gain_range_db) == ((0, 15), (-115, -7.5))


def test_the_paper_preset_takes_a_training_step():
    torch.manual_seed(0)
    scene = shoebox(0.6, 0.5, 0.5)
    network = Wiser(PRESETS["paper"], 5.5e9)
    network.map_decoder.config = replace(network.config, plane_window=6)  # of a 6 x 6 map: the layers are the same
    room, tx_m, rx_m = room_of(scene, network.config), np.array([0.1, 0.2, 0.4]), np.array([[0.5, 0.3, 0.2]])
    grid, truth = Grid(0, 0, 0.2, 0.08, 6, 6), Predictor(scene, 5.5e9, threads=1)
    true_db = torch.tensor(truth.radio_map(tx_m, 0.2, 0.08, grid.bounds_m, "draft").gain_db)[None]
    taps = truth.taps(tx_m, rx_m, max_taps=8)
    true = TrueTaps(*map(torch.tensor, (taps.delay_ns, taps.gain_db, taps.valid)))

    def loss(network, step):
        memory = network.condition(network.encode([room]), tx_m[None, None])
        gain_db = network.maps(memory, grid.centres_m()[None, None])
        return map_loss(gain_db, true_db, true_db < 0) + tap_loss(network.taps(memory, rx_m[None, None]), true)

    before = [part.clone() for part in (network.encoder.stages[0][0].ffn[0].bias, network.tap_decoder.slots)]
    curves = train(network, loss, Schedule(phases=(Phase("joint", 1),), learning_rate=1e-5))
    with torch.no_grad():
        assert loss(network, None) < curves["loss"][0]
    assert not torch.equal(before[0], network.encoder.stages[0][0].ffn[0].bias)
    assert not torch.equal(before[1], network.tap_decoder.slots)


def test_conditioning_starts_as_the_identity():
    network = Wiser(COMPACT, 5.5e9)
    memory = network.condition(network.encode([room_of(shoebox(3, 2, 2))]), np.array([[[1, 1, 1], [2, 1.5, 0.5]]]))
    assert torch.equal(*memory.tokens.tokens)


@pytest.mark.parametrize("few_points", [0, 10**6])
def test_the_gather_agrees_with_a_plain_search(monkeypatch, few_points):
    monkeypatch.setattr(bundles, "FEW_POINTS", few_points)
    monkeypatch.setattr(corridor, "PAIRS_PER_CHUNK", 3000)
    rng = np.random.default_rng(0)
    points_m, tx_m, rx_m = (rng.uniform(0, (20, 20, 3), shape) for shape in ((1500, 3), 3, (40, 3)))
    chosen = corridor.gather(*map(torch.tensor, (points_m, tx_m, rx_m)), 12)
    for end_m, ours in zip(rx_m, chosen, strict=True):
        length_m = np.linalg.norm(end_m - tx_m)
        share = ((points_m - tx_m) @ (end_m - tx_m) / length_m**2).clip(0, 1)[:, None]
        to_segment_m, *to_ends_m = (
            np.linalg.norm(points_m - p, axis=1) for p in (tx_m + share * (end_m - tx_m), tx_m, end_m)
        )
        radii = np.minimum(to_segment_m / (0.2 + 0.08 * length_m), np.minimum(*to_ends_m) / (0.35 + 0.1 * length_m))
        assert set(ours.tolist()) == set(np.argsort(radii)[:12].tolist())


def test_cross_attention_is_plain_attention_over_both_memories():
    torch.manual_seed(0)
    layer, queries, shared, own = CrossAttention(COMPACT), *map(torch.randn, ((1, 1, 3, 64), (1, 5, 64), (1, 1, 4, 64)))
    joined = Padded(torch.cat([shared[:, :3], own[0]], dim=1), torch.ones(1, 7, dtype=bool))
    torch.testing.assert_close(
        layer(queries, Padded(shared, torch.arange(5)[None] < 3), own), layer(queries, joined, None)
    )


def test_rotary_attention_sees_only_relative_places():
    torch.manual_seed(0)
    layer, tokens, index = SelfAttention(COMPACT), torch.randn(1, 5, 64), torch.randint(9, (1, 5, 3)).float()
    torch.testing.assert_close(layer(tokens, None, index), layer(tokens, None, index + torch.tensor([3, -2, 7])))
    assert not torch.allclose(layer(tokens, None, index), layer(tokens, None, index.flip(1)), atol=1e-3)
    members, present, places = grouped(groups := np.array([1, 0, 1, 2, 1]), tokens.device)
    assert members.flatten()[places].tolist() == list(range(5))
    assert present.sum(dim=1).tolist() == np.bincount(groups).tolist()


def test_chunks_and_company_change_neither_a_map_nor_its_gradient(monkeypatch):
    torch.manual_seed(0)
    network, rooms = Wiser(COMPACT, 5.5e9), [room_of(shoebox(3, 2, 2)), room_of(shoebox(2, 5, 2.5))]
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)

    def run(count):
        memory = network.condition(network.encode(rooms[:count]), np.ones((count, 1, 3)))
        gain_db = network.maps(memory, np.tile(Grid(0, 0, 1.3, 0.15, 12, 12).centres_m(), (count, 1, 1, 1, 1)))[0]
        return gain_db, torch.autograd.grad(gain_db.mean(), network.encoder.embedding.weight)

    whole = run(1)
    monkeypatch.setattr(map_decoder, "VALUES_PER_CHUNK", 20_000)
    torch.testing.assert_close(run(2), whole, atol=1e-4, rtol=1e-3)


def test_a_corridor_counts_the_sheets_in_it_whether_or_not_the_scene_is_shared_out(monkeypatch):
    room = room_of(shoebox(9, 3, 3).with_wall((3, 0), (3, 3)).with_wall((5.03, 0), (6, 3)))
    tx_m, rx_m = (
        room.frame.local(np.array([1, 1.2, 1.4])),
        room.frame.local(np.array([[x, 1.7, 1.2] for x in (2, 4, 8)])),
    )
    corridors, around = neighbourhood_sums(room.blocks, tx_m, rx_m)
    assert_allclose(corridors[:, [0, 9]].T, [[0, 1, 2]] * 2, atol=0.2)
    monkeypatch.setattr(bundles, "FEW_POINTS", 0)
    for ours, whole in zip(neighbourhood_sums(room.blocks, tx_m, rx_m), (corridors, around), strict=True):
        np.testing.assert_array_equal(ours, whole)


def test_images_lie_where_the_paths_of_an_empty_room_come_from():
    scene, tx_m, rx_m = shoebox(7, 4, 3), np.array([1, 1.2, 2.2]), np.array([[3.1, 2.9, 0.8]])
    room = room_of(scene.with_wall((5, 0), (5, 4), "concrete"))
    farther_m = link_features(room, room.frame.local(tx_m), room.frame.local(rx_m), IMAGES).images[0, :, 0]
    delay_ns = np.sort(Predictor(shoebox(5, 4, 3), 5.5e9, threads=1).paths(tx_m, rx_m, 2, 2).delay_ns[0])
    assert_allclose(np.sort(farther_m), (delay_ns - delay_ns[0]) * 0.29979, atol=0.01)


@pytest.mark.parametrize("without", ABLATIONS)
def test_each_ablation_leaves_out_a_part_and_still_runs(without):
    whole, less = Wiser(COMPACT, 5.5e9), Wiser(configured("compact", without), 5.5e9)
    assert less.state_dict().keys() < whole.state_dict().keys()
    memory = less.condition(less.encode([room_of(shoebox(2, 2, 2))]), np.ones((1, 1, 3)))
    cells_m = Grid(0, 0, 1.3, 0.3, 6, 6).centres_m()[None, None]
    assert less.maps(memory, cells_m).isfinite().all()
    assert less.taps(memory, cells_m[:, :, 0]).slots.delay_ns.isfinite().all()


def test_matching_is_the_cheapest_and_pairs_only_what_is_there():
    cost = np.array([[[1.0, 2, 9], [1, 5, 9], [0, 0, 0]]] * 3)
    true, offered = np.array([[1, 1, 0], [1, 1, 0], [0, 0, 0]], bool), np.array([[1, 1, 1], [0, 1, 0], [1, 1, 1]], bool)
    assert hungarian(cost, true, offered).tolist() == [[1, 0, -1], [1, -1, -1], [-1, -1, -1]]


def test_the_set_loss_ignores_order_and_teaches_unpaired_slots_that_there_is_no_path():
    true = TrueTaps(
        torch.tensor([[5.0, 9, 0]]), torch.tensor([[-50.0, -60, -200]]), torch.tensor([[True, True, False]])
    )
    slots = Slots(torch.tensor([[9.5, 30, 5]]), torch.tensor([[-60.0, -70, -50]]), torch.tensor([[20.0, -20, 20]]))
    assert set_loss(slots, true).item() == pytest.approx(0.25, abs=1e-4)
    assert set_loss(Slots(*(part.flip(1) for part in slots)), true).item() == pytest.approx(0.25, abs=1e-4)
    assert set_loss(slots, true._replace(valid=torch.zeros(1, 3, dtype=bool))).item() == pytest.approx(40 / 3)


def test_the_map_loss_is_huber_and_gradients_over_valid_cells():
    true_db, valid = torch.tensor([[[0.0, 0], [0, torch.nan]]]), torch.tensor([[[True, True], [True, False]]])
    loss = map_loss(torch.tensor([[[0.0, 2], [0.25, 7]]]), true_db, valid)
    assert loss.item() == pytest.approx((1.75 + 0.0625) / 3 + 0.1 * (2 + 0.25))
