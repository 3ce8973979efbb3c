from dataclasses import replace

import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from scipy.spatial.transform import Rotation

from het_bids.diffusion.chain import Step, clean_run, match_runs, merge_and_fit
from het_bids.diffusion.medians import on_grid
from het_bids.diffusion.parcellation import Placement
from het_bids.diffusion.quality import measure_quality, quality_flags
from het_bids.errors import InputError
from het_bids.files.geometry import Image
from het_bids.regions.table import BRAINSTEM_PARTS
from het_bids.simulate.dwi import acquire, draw_artefacts, protocol, with_noise, with_pulsation
from het_bids.simulate.dwi_phantom import true_labels

BVALS, BVECS = protocol(3, {1000: 14, 2000: 16})


@pytest.fixture(scope="module")
def shaken(tissue, grid, series_of):
    rng = np.random.default_rng(5)
    artefacts = draw_artefacts(
        grid, BVALS, BVECS, rng, motion=3, eddy_strain=0.008, dropout_share=0.02
    )
    scan = with_noise(acquire(tissue, grid, BVALS, BVECS, artefacts), 25, rng)
    return artefacts, scan, clean_run(series_of(scan, BVALS, BVECS), "simulated")


@pytest.fixture(scope="module")
def ideal(tissue, grid, series_of):
    series = series_of(acquire(tissue, grid, BVALS, BVECS), BVALS, BVECS)
    return merge_and_fit([clean_run(series, "ideal", ())]).maps()


def white_error(scan, ideal, name):
    found = on_grid(scan.maps()[name], ideal[name].grid).data
    white = (ideal["fa"].data > 0.35) & (ideal["md"].data < 1e-3)
    return np.nanmean(np.abs(found / np.where(white, ideal[name].data, np.nan) - 1))


def test_motion_and_eddy_currents_are_recovered(shaken):
    artefacts, _, run = shaken
    points = apply_affine(run.grid.affine, np.argwhere(run.brain)[::20])
    errors_mm = [
        np.linalg.norm(
            apply_affine(pose.matrix, points - run.centre_mm)
            + run.centre_mm
            - apply_affine(true, points),
            axis=1,
        ).mean()
        for pose, true in zip(run.poses, artefacts.eddy @ artefacts.motion, strict=True)
    ]
    assert np.mean(errors_mm) < 0.3


def test_gradients_turn_with_the_head(shaken):
    artefacts, _, run = shaken
    true = np.einsum("nij,ni->nj", artefacts.motion[:, :3, :3], run.series.scheme.bvecs)
    assert np.abs(run.series.scheme.bvecs - true).max() > 0.04
    assert np.abs(merge_and_fit([run]).scheme.bvecs - true).max() < 0.012


def test_dark_slices_are_found_and_do_not_bias_the_fit(shaken, ideal, grid, series_of):
    artefacts, scan, run = shaken
    first = round(apply_affine(np.linalg.inv(grid.affine), run.grid.affine[:3, 3])[2])
    large = np.flatnonzero(run.brain.sum(axis=(1, 2)) > 150)
    dark = artefacts.slice_gains[:, first + large] < 1
    found = run.dropped[:, large].all(axis=(2, 3))
    assert found[dark].all()
    assert found[~dark].mean() < 0.01
    unrepaired = clean_run(series_of(scan, BVALS, BVECS), "simulated", set(Step) - {Step.DROPOUT})
    errors = [white_error(merge_and_fit([one]), ideal, "md") for one in (run, unrepaired)]
    assert errors[0] < errors[1]


def test_pulsation_does_not_bias_the_brainstem(tissue, labels, grid, series_of):
    bvals, bvecs = protocol(1, {1000: 16})
    calm = acquire(tissue, grid, bvals, bvecs)
    beating = with_pulsation(calm, bvals, 0.12, np.random.default_rng(7))
    brainstem = np.isin(true_labels(labels, grid).data, list(BRAINSTEM_PARTS))

    def measured(scan, steps):
        noisy = with_noise(scan, 40, np.random.default_rng(8))
        run = clean_run(series_of(noisy, bvals, bvecs), "simulated", steps)
        md = on_grid(merge_and_fit([run]).maps()["md"], grid).data
        return np.nanmedian(md[brainstem]), run.dropped[:, run.brain].mean()

    truth, needlessly_dropped = measured(calm, set(Step))
    assert needlessly_dropped < 0.002
    assert measured(beating, set(Step))[0] == pytest.approx(truth, rel=0.01)
    assert measured(beating, set(Step) - {Step.DROPOUT})[0] > 1.03 * truth


def test_threads_change_nothing(shaken, series_of):
    _, scan, run = shaken
    threaded = merge_and_fit(
        [clean_run(series_of(scan, BVALS, BVECS), "simulated", n_threads=3)], 3
    )
    np.testing.assert_array_equal(threaded.fit.tensors, merge_and_fit([run]).fit.tensors)


@pytest.mark.parametrize("has_b0", [True, False])
def test_a_second_run_is_aligned_and_scaled(tissue, grid, series_of, ideal, has_b0):
    rng = np.random.default_rng(0)
    jump = from_matvec(Rotation.from_euler("xz", [7, -5], degrees=True).as_matrix(), [4, -6, 3])
    runs = []
    for shells, n_b0, pose, gain in [
        ({1000: 14}, 2, np.eye(4), 1),
        ({2000: 16}, int(has_b0), jump, 1.6 if has_b0 else 1),
    ]:
        bvals, bvecs = protocol(n_b0, shells)
        still = draw_artefacts(grid, bvals, bvecs, rng)
        scan = acquire(tissue, grid, bvals, bvecs, replace(still, motion=pose @ still.motion))
        scan = with_noise(scan, 60, rng)
        runs.append(clean_run(series_of(scan.with_data(scan.data * gain), bvals, bvecs), "run"))
    merged = merge_and_fit(runs)
    assert len(merged.signals) == 32 + has_b0
    offset, gain = match_runs(*runs, 1)
    points = apply_affine(runs[0].series.affine, np.argwhere(runs[0].brain))
    true = apply_affine(jump, points + runs[0].centre_mm) - runs[1].centre_mm
    assert np.linalg.norm(apply_affine(offset, points) - true, axis=1).mean() < 0.5
    assert gain == pytest.approx(1 / 1.6 if has_b0 else 1, rel=0.01)
    found = on_grid(merged.maps()["md"], ideal["md"].grid).data
    white = ideal["fa"].data > 0.35
    assert np.nanmedian(found[white] / ideal["md"].data[white]) == pytest.approx(1, abs=0.02)
    assert (
        np.abs(merged.scheme.bvecs[-16:] - runs[1].series.scheme.bvecs[-16:] @ jump[:3, :3]).max()
        < 0.01
    )


def test_quality_reports_what_was_planted(shaken):
    artefacts, _, run = shaken
    quality = measure_quality([merge_and_fit([run])], [Placement("wmparc", (), 0.3, 0.5)])
    centre = np.append(run.centre_mm, 1)
    shifts_mm = np.linalg.norm(artefacts.motion @ centre - centre, axis=1)
    assert np.corrcoef(quality["MotionPerVolumeMm"], shifts_mm)[0, 1] > 0.8
    assert 0.01 < quality["DropoutFraction"] < 0.035
    assert 22 < quality["SignalToNoise"] < 38  # 25 in white matter, 31 in grey
    flags = " ".join(quality_flags(quality))
    assert "50% of the brain" in flags
    assert "r = 0.30" in flags


@pytest.mark.parametrize("level", [0, 7])
def test_a_blank_scan_is_refused(grid, series_of, level):
    blank = Image(np.full((*grid.shape, len(BVALS)), level, np.float32), grid.affine)
    with pytest.raises(InputError, match=r"blank\.nii shows no brain"):
        clean_run(series_of(blank, BVALS, BVECS), "blank.nii")


def test_b_values_in_the_wrong_order_are_refused(shaken, series_of):
    scan = shaken[1].with_data(shaken[1].data[..., BVALS > 0])
    bvals, bvecs = BVALS[BVALS > 0], BVECS[BVALS > 0]
    run = clean_run(series_of(scan, 2000 - bvals, bvecs * (bvals < 2000)[:, None]), "a.nii", ())
    with pytest.raises(InputError, match=r"a\.nii does not lose signal"):
        merge_and_fit([run])
