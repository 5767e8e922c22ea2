import pytest

from berth.model.demand import LabelCondition, TraitFilter


def test_trait_conditions_read_back_as_written():
    conditions = ["A", "!B", "in:C,D"]
    assert TraitFilter.parse(conditions).conditions() == conditions


@pytest.mark.parametrize(
    ("traits", "accepted"), [("AC", True), ("AD", True), ("A", False), ("C", False), ("ABC", False)]
)
def test_trait_filter(traits, accepted):
    assert TraitFilter.parse(["A", "!B", "in:C,D"]).accepts(set(traits)) is accepted


@pytest.mark.parametrize("condition", ["a", "!a", "in:a,b", "!in:a,b"])
def test_label_conditions_read_back_as_written(condition):
    assert LabelCondition.parse("row", condition).condition() == condition
