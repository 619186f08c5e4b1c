"""What is promised to programs: an installable wheel and a pure core."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_policy_core_imports_the_standard_library_alone():
    imported = set()
    for file in (ROOT / "olympace" / "policy").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (
                    [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                )
                imported |= {name.partition(".")[0] for name in names}
    assert imported - sys.stdlib_module_names == {"olympace"}
    assert not imported & {"random", "time", "datetime", "socket", "subprocess"}


def test_a_wheel_compares_and_reports_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "zipfile", "-e", wheel, site], check=True)
    arguments = ["compare", "baseline", "--runs", "2", "--report", "r.html", "--json"]
    script = (
        f"import olympace.cli as cli; assert cli.__file__.startswith({str(site)!r}); cli.main({arguments})"
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    assert json.loads(printed)["policies"][0]["mean"] > 0
    assert (tmp_path / "r.html").stat().st_size > 10_000
