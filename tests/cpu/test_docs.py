import runpy

from tests.support.outside import ROOT


def test_the_table_in_the_manual_is_current():
    script = runpy.run_path(ROOT / "scripts/cpu-trait-table")
    assert script["PAGE"].read_text() == script["page"](), "Run scripts/cpu-trait-table."
