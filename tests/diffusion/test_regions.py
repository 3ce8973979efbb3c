import ants
import numpy as np
import pandas as pd
import pytest
from nibabel.affines import apply_affine, from_matvec
from scipy.spatial.transform import Rotation

from het_bids.diffusion.eve import eve
from het_bids.diffusion.medians import on_grid, pooled, regional_medians
from het_bids.diffusion.parcellation import Placement, Target
from het_bids.diffusion.placement import place
from het_bids.diffusion.wmparc import wmparc
from het_bids.files.geometry import Image
from het_bids.files.itk import to_ants
from het_bids.regions import table
from het_bids.registration.deformation import coarsened
from het_bids.simulate.dwi_phantom import axial_grid, distorted, true_labels


@pytest.fixture(scope="module")
def own(labels):
    return wmparc(labels, is_own=True)


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def centre_mm(image, label):
    return apply_affine(image.affine, np.argwhere(image.data == label)).mean(axis=0)


def test_every_scored_label_is_a_row_and_is_scored_once():
    for name, rows in table.DIFFUSION_NAMES.items():
        scored = [label for region in table.REGIONS[name] for label in region.labels]
        assert len(set(scored)) == len(scored)
        assert set(scored) <= set(rows)
        assert len(set(rows.values())) == len(rows)


def test_wmparc_has_every_region_where_anatomy_puts_it(own):
    (parts,) = own.layers
    assert set(np.unique(parts.data)) - {0} == set(table.WMPARC_NAMES) - set(table.UNIONS["wmparc"])
    # MNI coordinates of the splenium, the genu and the two peduncles.
    landmarks = {251: (0, -36, 16), 255: (0, 26, 6), 5007: (-19, -40, -35), 5046: (19, -40, -35)}
    for label, expected in landmarks.items():
        assert np.linalg.norm(centre_mm(parts, label) - expected) < 7


def test_wmparc_turns_with_the_head(labels, own):
    turn = from_matvec(Rotation.from_euler("xyz", [20, 8, -12], degrees=True).as_matrix())
    turned = wmparc(Image(labels.data, turn @ labels.affine), is_own=True).layers[0].data
    for label in (251, 255, *table.MIDDLE_PEDUNCLE):
        assert dice(turned == label, own.layers[0].data == label) > 0.98


def test_labels_follow_a_distorted_pons_as_well_as_with_ants_syn(own):
    grid = axial_grid((60, 72, 56), 3.0)
    bent = distorted(own.layers[0], 7)
    scan = coarsened(distorted(own.anatomy, 7), 3).resampled(grid)
    true, unmoved = (true_labels(one, grid).data == table.PONS for one in (bent, own.layers[0]))
    ours = on_grid(place(own, Target(scan, grid, (1,)), 0).layers[0], grid).data == table.PONS
    fixed = to_ants(scan)
    syn = ants.registration(fixed, to_ants(own.anatomy), "SyNOnly", reg_iterations=(30, 20, 3))
    theirs = ants.apply_transforms(
        fixed, to_ants(own.layers[0]), syn["fwdtransforms"], "nearestNeighbor"
    )
    assert dice(unmoved, true) < 0.8
    assert dice(ours, true) > max(0.87, dice(theirs.numpy() == table.PONS, true) - 0.02)


def test_eve_has_a_whole_brainstem_and_its_left_on_the_left(shared_data):
    labels, parts = eve(shared_data / "eve").layers
    midbrain, pons, medulla = (np.sum(parts.data == label) / 1000 for label in (201, 202, 203))
    assert 8 < midbrain < 14
    assert 12 < pons < 19
    assert 3.5 < medulla < 6.5
    for left, right in table.EVE_PAIRS.values():
        assert centre_mm(labels, left)[0] < centre_mm(labels, right)[0]


def medians_of(md, label=table.PONS):
    labels, md = np.full((len(md), 1, 1), label), np.reshape(md, (-1, 1, 1))
    maps = {"fa": Image(md * 500, np.eye(4)), "md": Image(md, np.eye(4))}
    placement = Placement("wmparc", (Image(labels, np.eye(4)),), 1, 1)
    return regional_medians(placement, maps).set_index("index")


def test_fluid_and_air_are_left_out_of_a_median():
    found = medians_of([*np.linspace(5e-4, 11e-4, 7), 2.1e-3, 3e-3, 3e-3, 6e-5])
    for row in (table.PONS, table.BRAINSTEM):
        assert found.loc[row].tolist()[1:] == pytest.approx([7, 0.4, 800])


@pytest.mark.parametrize("md", [[8e-4] * 6 + [3e-3] * 3, [8e-4] * 20 + [np.nan] * 21])
def test_a_small_or_mostly_unseen_region_is_missing(md):
    assert medians_of(md).loc[table.PONS, ["fa_median", "md_median"]].isna().all()


def test_grey_nuclei_have_md_alone():
    putamen = medians_of([8e-4] * 9, label=12).loc[12]
    assert np.isnan(putamen.fa_median)
    assert putamen.md_median == pytest.approx(800)


def test_pooling_weighs_the_fits_that_have_a_value():
    def fit(n_voxels, fa):
        return pd.DataFrame(
            {"index": [1, 2, 3], "name": list("abc"), "n_voxels": n_voxels, "fa_median": fa}
        )

    found = pooled([fit(10, [0.4, 0.5, np.nan]), fit(30, [0.8, np.nan, np.nan])], [3, 1])
    np.testing.assert_allclose(found.fa_median, [0.5, 0.5, np.nan])
    assert found.n_voxels.tolist() == [15] * 3
