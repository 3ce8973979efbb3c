import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def fresh_cache(tmp_path_factory):
    """The user's cache may hold the template's labels as other code made them."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared_data():
    """The public scans and tables that lie beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("needs the public data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def read_tsv():
    text = dict.fromkeys(["participant_id", "session_id"], str)
    return lambda path: pd.read_csv(
        path, sep="\t", dtype=text, na_values="n/a", keep_default_na=False
    )
