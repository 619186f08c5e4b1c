"""What POLICY means: a preset, a TOML file or `file.py:function`, each with optional `:name=value,...`."""

import os
import re
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from olympace.errors import InputError, located, unknown_name
from olympace.files import MEGABYTE, PathLike, read_text
from olympace.policy.loading.definition import SECTION_OF, Policy, UserFile
from olympace.policy.loading.user_code import UserFunction
from olympace.policy.parameters import Declared, checked_values
from olympace.policy.records import Rules

FILE_VERSION = 1
PolicyLike = Policy | PathLike | UserFunction
_SECTIONS = ("parameters", *dict.fromkeys(SECTION_OF.values()), "tuned_for")
_FILE = re.compile(r"(.+?\.(?:py|toml))(?::(.*))?", re.IGNORECASE | re.DOTALL)
_BETWEEN_OVERRIDES = re.compile(r"[,:](?=\s*[A-Za-z_][\w.-]*\s*=)")


def load_policy(spec: PolicyLike) -> Policy:
    """Resolve a policy as the command line does. A function is taken as it is."""
    if isinstance(spec, Policy):
        return spec
    if callable(spec):
        return Policy.of(getattr(spec, "__name__", "policy"), spec)
    return _from_spec(os.fspath(spec).strip(), Path(), may_be_toml=True)


def split_spec(spec: str) -> tuple[str, str, str]:
    """A spec's (preset or file, function, overrides)."""
    match = _FILE.fullmatch(spec)
    if match is None or re.match(r"[\w-]+:\s*[\w.-]+\s*=", spec):
        head, _, overrides = spec.partition(":")
        if not _FILE.fullmatch(head):
            return head.strip().lower(), "", overrides
    assert match is not None
    path, rest = match[1], match[2] or ""
    if path.lower().endswith(".toml"):
        return path, "", rest
    function, _, overrides = rest.partition(":")
    if not function.isidentifier():
        raise InputError(f"{spec}: name the function too, as {path}:function")
    return path, function, overrides


def _from_spec(spec: str, folder: Path, *, may_be_toml: bool) -> Policy:
    head, function, overrides = split_spec(spec)
    path = folder / Path(head).expanduser() if _FILE.fullmatch(head) else None
    if path is None:
        policy = Policy.of(spec, head)
    elif function:
        source = read_text(path, MEGABYTE)
        with located(path):
            policy = replace(
                Policy.of(spec, UserFile(path.name, function, source)), source_path=path.resolve()
            )
    elif may_be_toml:
        policy = _from_toml(path)
    else:
        raise InputError("policy must be a preset or file.py:function, not another TOML file")
    with located(spec):
        return _with_values(policy, _overrides(overrides), folder, spec)


def _overrides(text: str) -> dict[str, Any]:
    pairs = []
    for item in _BETWEEN_OVERRIDES.split(text.strip(" ,")) if text.strip() else ():
        key, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"write an override as name=value, not {item!r}")
        pairs.append((key, value.strip()))
    return _keyed(pairs)


def _keyed(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        name = key.strip().replace("-", "_")
        if name.lower() in map(str.lower, values):
            raise InputError(f"{name} is given twice")
        values[name] = value
    return values


def _with_values(policy: Policy, values: dict[str, Any], folder: Path, name: str) -> Policy:
    """Apply values in any letter case, reading the files that they name relative to `folder`."""
    spelling = {key.lower(): key for key in policy.declared}
    plain: dict[str, Any] = {}
    for key, value in values.items():
        section, dot, bare = key.lower().rpartition(".")
        if key.lower() in ("prompts", "prompts.file") and "prompts" not in spelling:
            plain = _prompts(folder / Path(str(value)).expanduser()) | plain
            continue
        if bare in ("corpus", "embedder") and bare not in spelling and value not in ("", "example"):
            file = folder / Path(str(value)).expanduser()
            if file.exists():
                value = str(file.resolve())
            elif bare == "corpus":
                raise InputError(f"corpus: {file} does not exist")
        plain[section + dot + spelling.get(bare, bare)] = value
    return policy.with_values(plain, name)


def _prompts(path: Path) -> dict[str, Any]:
    if path.suffix.lower() != ".toml":
        return {"solve_prompts": read_text(path, MEGABYTE).strip()}
    document = _toml(path)
    prompts = document.get("prompts", document)
    if not isinstance(prompts, dict):
        raise InputError(f"{path}: prompts must be a table")
    return {f"prompts.{key.lower()}": value for key, value in prompts.items()}


def _toml(path: Path) -> dict[str, Any]:
    text = read_text(path, MEGABYTE)
    with located(path):
        try:
            document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"is not valid TOML: {error}") from error
        document = {key.lower(): value for key, value in _keyed(document.items()).items()}
        if str(version := document.pop("version", FILE_VERSION)) != str(FILE_VERSION):
            raise InputError(f"has version {version!r:.20}; this Olympace reads version {FILE_VERSION}")
    return document


def _from_toml(path: Path) -> Policy:
    document = _toml(path)
    with located(path):
        spec = document.pop("policy", None)
        if not isinstance(spec, str):
            raise InputError('needs a line such as policy = "baseline" above its first section')
        policy = _from_spec(spec.strip(), path.parent, may_be_toml=False)
        values, tuned_for = [], None
        for key, value in document.items():
            if not isinstance(value, dict):
                values.append((key, value))
            elif key == "tuned_for":
                declared = {name: Declared(default) for name, default in Rules()._asdict().items()}
                lowered = {name.lower(): each for name, each in value.items()}
                tuned_for = Rules(**checked_values(lowered, declared, "rule"))  # type: ignore[arg-type]
            elif key in _SECTIONS:
                values += [(f"{key}.{name}", each) for name, each in value.items()]
            else:
                raise InputError(unknown_name("section", key, _SECTIONS))
        _keyed((key.rpartition(".")[2], value) for key, value in values)
        return replace(_with_values(policy, _keyed(values), path.parent, str(path)), tuned_for=tuned_for)
