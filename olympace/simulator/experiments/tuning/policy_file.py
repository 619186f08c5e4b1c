"""A resolved policy, written as the TOML file that every command reads."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from olympace.errors import InputError
from olympace.policy.loading.definition import Policy, UserFile
from olympace.policy.loading.spec import FILE_VERSION
from olympace.policy.records import Rules


def reference_to(policy: Policy, folder: Path) -> str:
    """How a file in `folder` names the policy's code."""
    if isinstance(policy.code, str):
        return policy.code
    if not isinstance(policy.code, UserFile) or policy.source_path is None:
        raise InputError(f"{policy.name} lives only in memory; save it and name it as file.py:function")
    return f"{Path(os.path.relpath(policy.source_path, folder.resolve())).as_posix()}:{policy.code.function}"


def policy_file(policy: Policy, folder: Path, rules: Rules, comment: str) -> str:
    recipe, defaults = policy.recipe(), Policy.of(policy.name, policy.code).recipe()["settings"]
    document: dict[str, Any] = {
        "version": FILE_VERSION,
        "policy": reference_to(policy, folder),
        "parameters": recipe["parameters"],
    }
    for section, values in recipe["settings"].items():
        if changed := {name: value for name, value in values.items() if value != defaults[section][name]}:
            document[section] = changed
    document["tuned_for"] = {"problems": rules.problems, "limit_s": rules.limit_s}
    return f"# {comment}\n{tomli_w.dumps(document)}"
