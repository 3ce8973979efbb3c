import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")

from het_bids.anatomy.agreement import dice  # noqa: E402
from het_bids.anatomy.patchwork.classes import CLASS_INDEX, PUTAMEN  # noqa: E402
from het_bids.anatomy.patchwork.close_up import BOX_VOXELS, standardised  # noqa: E402
from het_bids.anatomy.patchwork.predict import Patchwork  # noqa: E402
from het_bids.anatomy.patchwork.segmenter import Segmenter  # noqa: E402
from het_bids.anatomy.prediction import Predictor  # noqa: E402
from het_bids.cli.main import het  # noqa: E402
from het_bids.errors import InputError  # noqa: E402
from het_bids.files.atomic import read_json  # noqa: E402
from het_bids.files.geometry import Image  # noqa: E402
from het_bids.files.images import read_labels, read_volume, write_image  # noqa: E402
from het_bids.simulate.warp import warp_labels  # noqa: E402
from het_bids.training import fit as fitting  # noqa: E402
from het_bids.training import optimise  # noqa: E402
from het_bids.training.ageing import age  # noqa: E402
from het_bids.training.augment import CloseUpViews, Example  # noqa: E402
from het_bids.training.export import load_close_up, load_networks, save_segmenter  # noqa: E402
from het_bids.training.muon import Muon  # noqa: E402
from het_bids.training.patches import Pyramid, draw_root  # noqa: E402
from het_bids.training.synthesis import SyntheticHeads  # noqa: E402
from het_bids.training.tissues import TISSUE, tissues_of  # noqa: E402


def bright_ball(rng):
    inside = ((np.indices((60,) * 3).T - rng.uniform(22, 38, 3)) ** 2).sum(axis=-1).T < 14**2
    t1w = inside + np.abs(rng.normal(0, 0.1, inside.shape))
    return Example(t1w.astype(np.float32), inside.astype(np.uint8) * 3)


def recipe(n_steps, **changes):
    return optimise.Recipe(
        n_steps, 1e-2, **{"seed": 0, "data": "ball", "patches": (1, 1, 1), **changes}
    )


def test_the_hierarchy_learns_and_its_export_predicts(tmp_path):
    networks = fitting.fit([bright_ball], recipe(80), tmp_path / "checkpoint.pt")
    save_segmenter(networks, recipe(80), tmp_path)
    unseen = bright_ball(np.random.default_rng(99))
    found = Patchwork(Segmenter.open(tmp_path)).predict(unseen.t1w).argmax(axis=0) == 3
    assert (
        2 * (found & (unseen.classes == 3)).sum() / (found.sum() + (unseen.classes == 3).sum())
        > 0.9
    )


def dark_ball(rng):
    inside = ((np.indices(BOX_VOXELS).T - rng.uniform(12, 20, 3)) ** 2).sum(axis=-1).T < 10**2
    t1w = 1 - 0.3 * inside + rng.normal(0, 0.05, inside.shape)
    return Example(t1w.astype(np.float32), inside.astype(np.uint8) * PUTAMEN)


def test_the_close_up_learns_and_is_stored_whole(tmp_path):
    network = fitting.fit_close_up([dark_ball], recipe(80), tmp_path / "checkpoint.pt")
    save_segmenter(load_networks(Segmenter.open()), recipe(80), tmp_path, close_up=network)
    unseen, stored = dark_ball(np.random.default_rng(99)), Segmenter.open(tmp_path)
    box = standardised(unseen.t1w)[None, None]
    found = Patchwork(stored).close_up.run(None, {"box": box})[0]
    assert dice(found[0] > 0.5, unseen.classes == PUTAMEN) > 0.9
    reloaded = load_close_up(stored).eval()(torch.from_numpy(box)).detach()
    np.testing.assert_allclose(found, reloaded, atol=1e-3)


def test_close_ups_show_either_side_with_the_midline_to_their_right():
    classes = np.full((120, 90, 80), CLASS_INDEX["Cerebral-White-Matter"], np.uint8)
    classes[30:40, 30:60, 30:50] = classes[80:90, 30:60, 30:50] = PUTAMEN
    classes[40:46, 35:55, 35:45] = CLASS_INDEX["Pallidum"]
    classes[74:80, 35:55, 35:45] = CLASS_INDEX["Caudate"]
    views, rng = CloseUpViews(Image(classes, np.eye(4))), np.random.default_rng(0)
    neighbours = set()
    for _ in range(8):
        seen, _ = warp_labels(classes[views.box], views.draw(rng, ()), np.zeros(256, np.float32))
        putamen, neighbour = (
            np.argwhere(one).mean(axis=0)
            for one in (seen == PUTAMEN, np.isin(seen, classes[(42, 77), 45, 40]))
        )
        np.testing.assert_allclose(putamen, np.divide(BOX_VOXELS, 2), atol=5)
        assert neighbour[0] > putamen[0] + 4
        neighbours |= set(np.unique(seen))
    assert neighbours >= {CLASS_INDEX["Pallidum"], CLASS_INDEX["Caudate"]}


def test_the_shipped_weights_are_the_same_network_in_both_runtimes():
    shipped, generator = Segmenter.open(), torch.Generator().manual_seed(0)
    patch = torch.rand(1, 1, 32, 32, 32, generator=generator)
    context = torch.rand(1, 18, 16, 16, 16, generator=generator).softmax(1)
    inputs = {"patch": patch.numpy(), "context": context.numpy()}
    for network, session in zip(
        load_networks(shipped), Patchwork(shipped).sessions.values(), strict=True
    ):
        expected = network.eval()(patch, context).detach()
        np.testing.assert_allclose(session.run(None, inputs)[0], expected, atol=1e-3)


@pytest.mark.parametrize("uses_muon", [False, True])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch, uses_muon):
    four_steps = recipe(4, uses_muon=uses_muon)
    monkeypatch.setattr(optimise, "STEPS_PER_CHECKPOINT", 2)
    whole = fitting.fit([bright_ball], four_steps, tmp_path / "whole.pt")
    save = optimise._save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(optimise, "_save", save_and_stop)
        fitting.fit([bright_ball], four_steps, tmp_path / "broken.pt")
    resumed = fitting.fit([bright_ball], four_steps, tmp_path / "broken.pt")
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())
    with pytest.raises(InputError, match="other data or settings"):
        fitting.fit([bright_ball], recipe(4, seed=1), tmp_path / "broken.pt")


def test_muon_steps_as_pytorchs_does_on_the_flattened_kernel():
    torch.manual_seed(0)
    start = torch.randn(16, 8, 3, 3, 3).to(memory_format=torch.channels_last_3d)
    kernel, matrix = torch.nn.Parameter(start.clone()), torch.nn.Parameter(start.flatten(1))
    ours = Muon([kernel], weight_decay=0.1)
    ours.param_groups[0]["lr"] = 0.1
    theirs = torch.optim.Muon([matrix], 0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        kernel.grad = torch.randn_like(kernel)
        matrix.grad = kernel.grad.flatten(1)
        ours.step()
        theirs.step()
    assert (kernel - start).std() > 0.03
    torch.testing.assert_close(kernel.flatten(1), matrix, rtol=0, atol=0.005)


def test_ageing_fades_the_putamen_and_leaves_the_outside_alone():
    classes = np.zeros((60,) * 3, np.uint8)
    classes[5:-5, 5:-5, 5:-5] = CLASS_INDEX["Cerebral-White-Matter"]
    classes[20:40, 20:40, 20:40] = CLASS_INDEX["Putamen"]
    is_putamen = classes == CLASS_INDEX["Putamen"]
    young = np.where(is_putamen, 0.8, classes > 0).astype(np.float32)
    brightness = []
    for seed in range(10):
        age(old := young.copy(), classes, np.random.default_rng(seed))
        assert not old[classes == 0].any()
        brightness.append(np.median(old[is_putamen]))
    assert 0.82 < np.mean(brightness) < max(brightness) < 0.95


def test_most_patches_lie_on_the_focus():
    classes = np.zeros((200, 40, 40), np.uint8)
    classes[:10], classes[-10:] = CLASS_INDEX["Putamen"], CLASS_INDEX["Caudate"]
    example, rng = Example(classes.astype(np.float32), classes), np.random.default_rng(0)

    def share_with_caudate(focus):
        pyramid = Pyramid(example, (1,), focus, rng)
        patches = (draw_root(pyramid, 1, rng) for _ in range(200))
        return np.mean([CLASS_INDEX["Caudate"] in patch.classes for patch in patches])

    assert share_with_caudate(None) < 0.15
    assert share_with_caudate(CLASS_INDEX["Caudate"]) > 0.55


def test_a_checkpoint_without_the_later_settings_resumes(tmp_path):
    fitting.fit([bright_ball], recipe(1), path := tmp_path / "checkpoint.pt")
    state = torch.load(path)
    for name in ("steps_per_head", "parent_odds_sd", "focus", "uses_muon"):
        del state["recipe"][name]
    torch.save(state, path)
    fitting.fit([bright_ball], recipe(2), path)
    assert torch.load(path)["step"] == 2


def test_synthetic_heads_are_t1_weighted_and_seeded(shared_data):
    heads = SyntheticHeads(
        tissues_of(read_labels(shared_data / "label-maps/training_seg_01.nii.gz"))
    )
    first, again, other = (heads(np.random.default_rng(seed)) for seed in (0, 0, 1))
    np.testing.assert_array_equal(first.t1w, again.t1w)
    assert not np.array_equal(first.classes, other.classes)
    names = ("Lateral-Ventricle", "Cerebral-Cortex", "Putamen", "Cerebral-White-Matter")
    brightness = [np.median(first.t1w[first.classes == TISSUE[name]]) for name in names]
    assert brightness == sorted(brightness)


def test_weights_that_know_no_background_keep_their_strippers_cavity(tmp_path, shared_data):
    networks = load_networks(shipped := Segmenter.open())
    for network in networks:
        network.head[1].bias.data[CLASS_INDEX["Background"]] -= 100
    save_segmenter(networks, recipe(1), tmp_path, shipped)
    t1w = read_volume(next(shared_data.glob("bids-older/*/anat/*_T1w.nii.gz")))
    (_, ours), (_, theirs) = (Predictor(one)(t1w) for one in (Segmenter.open(tmp_path), shipped))
    assert (1 - ours[0]).sum() == pytest.approx((1 - theirs[0]).sum(), rel=0.03)
    putamen = CLASS_INDEX["Putamen"]
    assert ours[putamen].sum() == pytest.approx(theirs[putamen].sum(), rel=0.1)


def test_fine_tuning_on_a_putamen_mask(tmp_path, shared_data, monkeypatch, capsys):
    monkeypatch.setattr(fitting, "POOL_HEADS", 3)
    source, scans = shared_data / "manual-labels/train", tmp_path / "scans"
    labels = read_labels(source / "1000_labels.nii.gz")
    write_image(scans / "a_labels.nii.gz", labels.with_data(np.isin(labels.data, (57, 58))))
    (scans / "a_T1w.nii.gz").symlink_to(source / "1000_T1w.nii.gz")
    command = ["train-segmenter", str(tmp_path / "own"), "--scans", str(scans), "--steps", "2"]
    assert het([*command, "--nprocs", "1"]) == 0
    before, after = (load_networks(Segmenter.open(one)) for one in (None, tmp_path / "own"))
    assert 0 < (after[2].head[1].weight - before[2].head[1].weight).abs().max() < 0.01
    before, after = (load_close_up(Segmenter.open(one)) for one in (None, tmp_path / "own"))
    assert 0 < (after.logits.weight - before.logits.weight).abs().max() < 0.01
    assert read_json(tmp_path / "own/segmenter.json")["Recipe"]["focus"] == CLASS_INDEX["Putamen"]
    assert Segmenter.open(tmp_path / "own").stripper.name == Segmenter.open().name

    save_segmenter(load_networks(Segmenter.open()), recipe(1), bare := tmp_path / "bare")
    assert het([command[0], str(tmp_path / "again"), *command[2:], "--start", str(bare)]) == 0
    again = load_close_up(Segmenter.open(tmp_path / "again"))
    assert (again.logits.weight - before.logits.weight).abs().max() < 0.01

    assert het([*command, "--structure", "brainstem=1"]) == 65
    assert "do not lie on the structures" in capsys.readouterr().err

    write_image(scans / "a_labels.nii.gz", labels.with_data(labels.data == 57))
    assert het(command) == 65
    assert "not labelled on both sides" in capsys.readouterr().err
