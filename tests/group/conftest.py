import pytest

from het_bids.cli.main import het
from het_bids.simulate.cohort import CohortDesign, simulate_cohort

SMALL = CohortDesign(n_controls=8, n_msa_c=5, n_msa_p=4, n_pd=7, n_visits=2, effect=2)


@pytest.fixture(scope="session")
def het_table():
    """Runs `het table` with one seed, and returns its exit code."""
    quick = ["--nprocs=1", "--cv-seeds=1", "--skip-report"]
    return lambda *args: het(["table", *quick, *map(str, args)])


@pytest.fixture
def cohort():
    return simulate_cohort(SMALL, seed=1)


@pytest.fixture(scope="session")
def trained(tmp_path_factory, het_table):
    """The `group` folder of a run on `cohort`."""
    folder = tmp_path_factory.mktemp("trained")
    simulate_cohort(SMALL, seed=1).to_csv(folder / "cohort.csv", index=False)
    assert het_table(folder / "cohort.csv", folder) == 0
    return folder / "group"


@pytest.fixture
def scored(tmp_path, het_table, read_tsv):
    """Runs `het table` on a DataFrame, into `tmp_path`, and returns `het.tsv`."""

    def run(table, *options):
        table.to_csv(tmp_path / "table.csv", index=False)
        assert het_table(tmp_path / "table.csv", tmp_path, *options) == 0
        return read_tsv(tmp_path / "group" / "het.tsv")

    return run


@pytest.fixture
def refused(tmp_path, het_table, capsys):
    """Runs `het table` on a DataFrame that it must refuse, and returns the one line of error."""

    def run(table, *options):
        table.to_csv(tmp_path / "table.csv", index=False)
        capsys.readouterr()
        assert het_table(tmp_path / "table.csv", tmp_path, *options) != 0
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return run
