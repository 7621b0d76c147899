"""The source keeps the layers that docs/architecture.md describes."""

import ast
import graphlib
from pathlib import Path

import pytest

import maxpool

ROOT = Path(maxpool.__file__).parent


def imports_in(folder):
    imports = {}
    for path in (ROOT / folder).rglob("*.py"):
        imports[path] = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                imports[path] |= {base.with_suffix(".py"), *(base / f"{name.name}.py" for name in node.names)}
    return imports


@pytest.mark.parametrize(
    ("folder", "first", "later"),
    [("_torch", "operators.py", "patch.py"), ("_cpu", "schedule/plans.py", "schedule/pieces.py")],
)
def test_no_imports_go_round_in_a_circle(folder, first, later):
    order = list(graphlib.TopologicalSorter(imports_in(folder)).static_order())
    assert order.index(ROOT / folder / first) < order.index(ROOT / folder / later)


@pytest.mark.parametrize("folder", ["ir", "kernels", "runtime"])
def test_only_schedules_know_costs(folder):
    imported = set().union(*imports_in(f"_cpu/{folder}").values())
    assert imported
    assert not [path for path in imported if "schedule" in path.relative_to(ROOT).parts]
