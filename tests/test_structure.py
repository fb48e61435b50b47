"""What keeps the source easy to find one's way in. `lint-imports` checks the layers."""

import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

SOURCE = Path(__file__).parents[1] / "app"


def test_no_two_public_classes_share_a_name():
    texts = (path.read_text() for path in SOURCE.rglob("*.py"))
    counts = Counter(name for text in texts for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert "Refusal" in counts
    assert [name for name, count in counts.items() if count > 1] == []


def test_no_module_imports_itself_through_others():
    graph = grimp.build_graph("logitd", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "logitd.core.problem" in imports["logitd.core.solve"]
    TopologicalSorter(imports).prepare()  # Raises an error that lists the cycle.
