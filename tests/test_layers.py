import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
# From the bottom up. Layers on one level know nothing of each other.
LEVELS = [
    ["otfcbm.base"],
    ["otfcbm.method", "otfcbm.data"],
    ["otfcbm.encoders"],
    ["otfcbm.features"],
    ["otfcbm.model"],
    ["otfcbm.analysis"],
    ["otfcbm.training", "otfcbm.evaluation"],
    ["otfcbm.workflows"],
    ["visualization.figures"],
    ["visualization.dashboard"],
    ["otfcbm.cli"],
]
LEVEL_OF = {layer: level for level, layers in enumerate(LEVELS) for layer in layers}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for package in ("otfcbm", "visualization")
    for path in (ROOT / package).rglob("*.py")
    if path.name != "__init__.py"
}


def imports_of(path):
    """Including those inside functions, and those for type checking only."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return names & MODULES.keys()


def layer_of(module):
    return ".".join(module.split(".")[:2])


def test_every_module_is_in_a_layer():
    assert {layer_of(module) for module in MODULES} == LEVEL_OF.keys()


def test_each_layer_imports_only_those_below_it():
    upward = [
        (module, imported)
        for module, path in MODULES.items()
        for imported in imports_of(path)
        if layer_of(imported) != layer_of(module)
        and LEVEL_OF[layer_of(imported)] >= LEVEL_OF[layer_of(module)]
    ]
    assert upward == []


def test_no_modules_of_the_library_import_each_other():
    graph = {name: imports_of(path) for name, path in MODULES.items() if name.startswith("otfcbm")}
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()
