import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from het_bids.cli.main import het
from het_bids.errors import ExitCode, InputError
from het_bids.regions import eve


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server of stand-ins for the three files, whose digests are pinned instead."""
    (served := tmp_path / "served").mkdir()
    for name in eve.SHA256:
        (served / name).write_text(name)
        monkeypatch.setitem(eve.SHA256, name, hashlib.sha256(name.encode()).hexdigest())
    monkeypatch.setattr(eve, "default_atlas_dir", lambda: tmp_path / "default")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield served, ["fetch-atlas", "--mirror", f"http://127.0.0.1:{server.server_port}"]
        server.shutdown()


def test_a_fetched_atlas_is_found_and_a_damaged_one_mended(mirror, tmp_path, capsys):
    assert eve.find_atlas(None) is None
    assert het(mirror[1]) == 0
    assert "CC BY-NC" in capsys.readouterr().out
    assert eve.find_atlas(None) == tmp_path / "default"
    (tmp_path / "default" / eve.LABELS_FILE).write_text("cut short")
    with pytest.raises(InputError, match="damaged"):
        eve.find_atlas(None)
    assert het(mirror[1]) == 0
    assert eve.find_atlas(None) == tmp_path / "default"


def test_a_wrong_or_absent_download_is_not_kept(mirror, tmp_path):
    served, command = mirror
    command += ["--atlas-dir", str(folder := tmp_path / "named")]
    (served / eve.BRAIN_FILE).write_text("a login page")
    assert het(command) == ExitCode.BAD_DATA
    (served / eve.BRAIN_FILE).unlink()
    assert het(command) == ExitCode.IO_ERROR
    assert not list(folder.iterdir())
    with pytest.raises(InputError, match="missing"):
        eve.find_atlas(folder)


def test_the_pinned_digests_are_those_of_the_atlas(shared_data):
    assert eve.find_atlas(shared_data / "eve") == shared_data / "eve"
