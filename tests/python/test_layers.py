"""The package's modules import each other in one direction only."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2] / "python" / "bellmix"


def imports():
    """Each module with those that it takes names from, even inside a function."""
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in PACKAGE.rglob("*.py")
    }
    return {
        module: {
            f"{node.module}.{name.name}" if f"{node.module}.{name.name}" in paths else node.module
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.ImportFrom) and node.module.startswith("bellmix")
            for name in node.names
        }
        for module, path in paths.items()
    }


def test_neither_modules_nor_subpackages_import_in_a_circle():
    modules, subpackages = imports(), {}
    for module, used in modules.items():
        own, *others = (".".join(name.split(".")[:2]) for name in (module, *used))
        subpackages.setdefault(own, set()).update(set(others) - {own})
    for graph in modules, subpackages:
        order = list(TopologicalSorter(graph).static_order())  # which raises on a circle
        assert order.index("bellmix._capi") < order.index("bellmix")
