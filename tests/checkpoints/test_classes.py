import pytest

from crashlab.api.stores import verify
from crashlab.checkpoints.stored_classes import ProjectClasses

from .programs import app

DEFINITION = "raise SystemExit('imported')\nclass Order: ...\n"
VENV = {
    ".venv/pyvenv.cfg": "version = 3.12.1",
    ".venv/lib/python3.12/site-packages/shop-1.0.dist-info/RECORD": "",
}
INSTALLED = ".venv/lib/python3.12/site-packages/shop/models.py"


def project(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    ("module", "files", "verdict"),
    [
        ("shop.models", {"shop/models.py": DEFINITION}, "defined"),
        ("shop.models", {"src/shop/models/__init__.py": "from .order import Order"}, "defined"),
        ("shop.models", {"shop/models.py": "try:\n    Order = make()\nexcept OSError: ..."}, "defined"),
        ("shop.models", {**VENV, INSTALLED: DEFINITION}, "defined"),
        ("__main__", {"scripts/run.py": DEFINITION}, "defined"),
        ("shop.models", {".gitignore": "models.py", "shop/models.py": DEFINITION}, "defined"),
        (
            "__main__",
            {"run.ipynb": '{"cells": [{"cell_type": "code", "source": "class Order: ..."}]}'},
            "defined",
        ),
        (
            "__main__",
            {"run.ipynb": '{"cells": [{"cell_type": "code", "source": "class Order("}]}'},
            "unknown",
        ),
        ("decimal", {}, "defined"),
        ("shop.models", {"shop/models.py": "from .order import *"}, "unknown"),
        ("shop.models", {"shop/models.py": "class ("}, "unknown"),
        ("shop.models", {"requirements.txt": "shop==1.0"}, "unknown"),
        ("langchain_core.messages.ai", {}, "unknown"),
        ("shop.models", {"shop/models.py": "def make():\n    class Order: ..."}, "met"),
        ("shop.models", {"shop/orders.py": DEFINITION}, "met"),
        ("shop.models", {**VENV, INSTALLED: ""}, "met"),
        ("models", {"shop/__init__.py": "", "shop/models.py": DEFINITION}, "defined"),
        ("__main__", {"run.py": ""}, "met"),
        ("shop.models", {"run.py": ""}, "open"),
    ],
)
def test_a_class_is_looked_up_in_source(tmp_path, module, files, verdict):
    classes = ProjectClasses(project(tmp_path, files))
    lost = classes.is_lost((module, "Order"))
    assert verdict == (
        classes.losses[module, "Order"].standing if lost else "unknown" if classes.unknown else "defined"
    )


def test_a_moved_class_is_reported_with_its_new_place(empty, saver, tmp_path):
    graph = app.agent(saver)
    app.turns(graph, "current", 1)
    app.turns(graph, "earlier", 1)
    graph.update_state(app.thread("earlier"), {"basket": None}, as_node="answer")
    source = app.__name__.replace(".", "/") + ".py"
    folder = project(tmp_path / "project", {source: "class Basket: ..."})
    assert verify(str(empty), project=folder).findings == ()
    current, earlier = verify(
        str(empty), project=project(folder, {source: "", "cart.py": "class Basket: ..."})
    ).findings
    assert (current.subject.thread_id, current.subject.channel, current.severity) == (
        "current",
        "basket",
        "high",
    )
    assert current.title == f"Loads wrong values: the stored class {app.__name__}.Basket is no longer defined"
    assert current.evidence[-1].text == "A class of that name is in cart.py"
    assert earlier.title.startswith("History only")
