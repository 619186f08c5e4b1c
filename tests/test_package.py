"""What is promised to programs: the public names, an installable wheel and a pure core."""

import ast
import importlib
import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import typer

from olympace.cli import build_app

ROOT = Path(__file__).parents[1]
PACKAGES = ("policy", "journal", "simulator", "calibration", "live", "rehearsal", "report", "submission")


def public_surface():
    """A line for each public name, argument and flag. Add new ones to the file; never take one out."""
    lines = set()
    for package in PACKAGES:
        module = importlib.import_module(f"olympace.{package}")
        for name in module.__all__:
            lines.add(f"{package}.{name}")
            value = getattr(module, name)
            if inspect.isfunction(value) or hasattr(value, "_fields"):
                lines |= {f"{package}.{name}({argument})" for argument in inspect.signature(value).parameters}
    for name, command in typer.main.get_command(build_app()).commands.items():
        lines |= {
            f"olympace {name} {flag}" for each in command.params for flag in each.opts if flag[0] == "-"
        }
    return lines


def test_the_public_surface_is_the_one_on_record():
    assert public_surface() == set((ROOT / "tests" / "public_surface.txt").read_text().splitlines())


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
