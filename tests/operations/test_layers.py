"""Rules on the source that import-linter cannot see."""

import ast
from collections import defaultdict
from functools import cache

from tests.support.outside import ROOT

SOURCE = ROOT / "src" / "berth"


@cache
def nodes():
    trees = {path.relative_to(SOURCE): ast.parse(path.read_text()) for path in SOURCE.rglob("*.py")}
    return [(path, node) for path, tree in trees.items() for node in ast.walk(tree)]


def test_no_api_reaches_the_store_through_its_service():
    opened = [
        f"{path}:{node.lineno}"
        for path, node in nodes()
        if path.parts[0] == "api" and isinstance(node, ast.Attribute) and node.attr == "store"
    ]
    assert not opened, "Move this into a use case in berth.service."


def test_no_class_name_is_used_twice():
    places = defaultdict(list)
    for path, node in nodes():
        if isinstance(node, ast.ClassDef):
            places[node.name].append(str(path))
    assert not {name: paths for name, paths in places.items() if len(paths) > 1}
