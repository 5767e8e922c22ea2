import signal
import sqlite3
import stat

import pytest

from berth import home
from berth.model.errors import Invalid
from berth.settings import load_settings
from tests.support.server import Server, free_port


def test_the_first_start_makes_a_token_for_this_machine_only(tmp_path, monkeypatch):
    with Server(tmp_path, auth="token") as server:
        monkeypatch.setenv("BERTH_HOME", server.env["BERTH_HOME"])
        token = home.local_token(server.url)
        assert server.http(token).get("/hosts").status_code == 200
        assert server.http(None).get("/hosts").status_code == 401
        assert home.local_token(f"http://berth.test:{server.port}") is None
        (file,) = (home.folder() / "tokens").iterdir()
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert token not in server.log.read_text()
        assert server.stop(signal.SIGTERM) == 0
    with Server(tmp_path, auth="token") as again:
        assert home.local_token(again.url) == token
    file.unlink()
    with Server(tmp_path, "--new-admin-token", auth="token") as recovered:
        assert recovered.http(home.local_token(recovered.url)).get("/hosts").status_code == 200


def test_a_start_that_cannot_work_says_why(tmp_path):
    (tmp_path / "text.db").write_text("not a database " * 20)
    sqlite3.connect(tmp_path / "other.db").execute("CREATE TABLE invoices (id)").connection.close()
    with Server(tmp_path) as server:
        cases = {
            "already in use": ["--port", server.port],
            "--allow-remote-noauth2": ["--auth", "noauth2", "--host", "0.0.0.0"],
            "is no database": ["--db", tmp_path / "text.db"],
            "not Berth's": ["--db", tmp_path / "other.db"],
            "does not exist": ["--db", tmp_path / "missing" / "b.db"],
            "Did you mean spread": ["--strategy", "sprad"],
            "--workers: Expected": ["--workers", "0"],
        }
        for words, flags in cases.items():
            result = server.run("serve", "--port", free_port(), *flags, timeout=120)
            status = 2 if flags[0] in ("--strategy", "--workers") else 1
            assert (result.returncode, words in result.stderr) == (status, True), result.stderr
            assert "Traceback" not in result.stderr


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("BERTH_HOME", str(tmp_path))
    return tmp_path / "berth.toml"


def test_a_flag_beats_a_variable_which_beats_the_file(config, monkeypatch):
    config.write_text('port = 1\nworkers = 1\nStrategy = "pack"\n', encoding="utf-16")
    monkeypatch.setenv("BERTH_PORT", "2")
    monkeypatch.setenv("BERTH_WORKERS", "2")
    settings = load_settings(flags={"port": "3"})
    assert (settings.port, settings.workers, settings.strategy) == (3, 2, "pack")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("prot = 1", "Did you mean port"),
        ("port = 0", "berth.toml: port: "),
        ("db = x", "not valid TOML"),
    ],
)
def test_a_wrong_settings_file_is_named(config, text, words):
    config.write_text(text)
    with pytest.raises(Invalid, match=words):
        load_settings()
