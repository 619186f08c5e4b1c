"""The public surface as named facts, and which of the recorded facts no longer hold."""

import dataclasses
import enum
import functools
import importlib
import inspect
import re

import typer

from olympace.cli import build_app
from olympace.policy import list_policies, load_policy
from tests.compatibility.results import reached_through_results

PACKAGES = ("policy", "journal", "simulator", "calibration", "live", "rehearsal", "report", "submission")
PROTOCOLS = ("__call__", "__enter__", "__exit__", "__iter__", "__len__", "__getitem__")
REQUIRED = "required"


def surface():
    facts = {}
    for package in ("olympace", *(f"olympace.{name}" for name in PACKAGES)):
        module = importlib.import_module(package)
        for name in module.__all__:
            facts |= describe(f"{package}.{name}", getattr(module, name))
    return facts | reached_through_results() | _commands() | _presets()


def breaks(recorded, current):
    """A sentence for each way in which a program written against `recorded` could fail."""
    found = []
    for name, fact in recorded.items():
        if name not in current:
            found.append(f"{name} is gone")
        elif isinstance(fact, dict):
            found += _argument_breaks(name, fact, current[name])
        elif fact != current[name]:
            found.append(f"{name} was {fact} and is {current[name]}")
    return found


def _argument_breaks(name, recorded, current):
    if not isinstance(current, dict):
        return [f"{name} can no longer be called"]
    found = []
    for argument, was in recorded.items():
        now = current.get(argument)
        if now is None:
            found.append(f"{name} lost {argument}")
            continue
        if "position" in was and was["position"] != now.get("position"):
            found.append(f"{name} moved {argument}")
        if was["default"] not in (REQUIRED, now["default"]):
            found.append(f"{name} changed the default of {argument}")
        if was.get("takes_value") != now.get("takes_value") or was.get("repeats", 0) > now.get("repeats", 0):
            found.append(f"{name} changed what {argument} takes")
    added = [argument for argument in current if argument not in recorded]
    return found + [f"{name} now needs {each}" for each in added if current[each]["default"] == REQUIRED]


def describe(name, value):
    if inspect.isclass(value):
        return _class(name, value)
    if inspect.isroutine(inspect.unwrap(value)):
        return {name: _arguments(value)}
    is_constant = isinstance(value, str | int | float) and not name.endswith("__version__")
    return {name: repr(value) if is_constant else "present"}


def _class(name, cls):
    if issubclass(cls, enum.Enum):
        return {f"{name}.{member.name}": repr(member.value) for member in cls}
    if issubclass(cls, Exception):
        return {f"{name} is a {base.__name__}": "present" for base in cls.__mro__[1:-2]}
    facts = {name: _arguments(cls)}
    for base in reversed([base for base in cls.__mro__ if base.__module__.startswith("olympace")]):
        for key, member in vars(base).items():
            if key.startswith("_") and key not in PROTOCOLS:
                continue
            if isinstance(member, property | functools.cached_property):
                facts[f"{name}.{key}"] = "present"
            elif inspect.isroutine(member):
                facts[f"{name}.{key}"] = _arguments(getattr(cls, key))
        if "__init__" in vars(base) and not dataclasses.is_dataclass(base):
            attributes = re.findall(r"self\.([a-z]\w*)(?=[^\n(=]* = )", inspect.getsource(base.__init__))
            facts |= {f"{name}.{attribute}": "present" for attribute in attributes}
    return facts


def _arguments(function):
    arguments = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        variadic = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        arguments[each.name] = {"default": "()" if variadic else _default(each.default)}
        if each.kind not in (each.KEYWORD_ONLY, each.VAR_KEYWORD):
            arguments[each.name]["position"] = position
    return arguments


def _default(value):
    if value is inspect.Parameter.empty:
        return REQUIRED
    # A record may gain fields, and has its own entry; a function's repr holds its address.
    return type(value).__name__ if hasattr(value, "_fields") or callable(value) else repr(value)


def _commands():
    facts = {}
    for name, command in typer.main.get_command(build_app()).commands.items():
        arguments = facts[f"olympace {name}"] = {}
        positional = [each for each in command.params if not each.opts[0].startswith("-")]
        for each in command.params:
            fact = {
                "default": REQUIRED if each.required else str(each.default),
                "takes_value": not getattr(each, "is_flag", False),
                "repeats": each.multiple or each.nargs == -1,
            }
            names = [f"argument {positional.index(each) + 1}"] if each in positional else each.opts
            arguments |= dict.fromkeys([*names, *each.secondary_opts], fact)
    return facts


def _presets():
    facts = {}
    for name in (preset["name"] for preset in list_policies()):
        recipe = load_policy(name).recipe()
        facts[f"preset {name}"] = _defaults(recipe["parameters"])
        for section, settings in recipe["settings"].items():
            facts[f"preset {name} {section}"] = _defaults(settings)
    for section, settings in load_policy("baseline").recipe()["settings"].items():
        facts[f"settings {section}"] = _defaults(settings)
    return facts


def _defaults(values):
    return {name: {"default": repr(value)} for name, value in values.items()}
