import pytest

from berth.model.errors import Invalid
from berth.settings import load_settings
from tests.support.commands import use_environment


@pytest.fixture
def file(monkeypatch, tmp_path):
    use_environment(monkeypatch, {"BERTH_HOME": tmp_path})
    return tmp_path / "berth.toml"


@pytest.mark.parametrize(
    "text", ["```toml\nport = 9000\n```\n", "port\xa0=\xa09000", "\ufeffPort = '9000'\r\n"]
)
def test_a_pasted_file_means_what_it_shows(file, text):
    file.write_text(text)
    assert load_settings().port == 9000


def test_a_new_admin_token_is_no_setting_since_every_start_would_make_one(file):
    file.write_text("new_admin_token = true")
    with pytest.raises(Invalid, match="no setting 'new_admin_token'"):
        load_settings()
