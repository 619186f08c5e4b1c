"""A resolved policy: a pure function with frozen settings, and the recipe that rebuilds it elsewhere."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from olympace.errors import InputError, unknown_name
from olympace.policy.loading.user_code import UserFunction, declared_by, function_in
from olympace.policy.parameters import Declared, Value, checked_values, declarations, overridden
from olympace.policy.parts.modifiers import with_notes
from olympace.policy.presets import PRESETS
from olympace.policy.records import Decide, Decision, Rules, View
from olympace.policy.referee.consult import well_formed
from olympace.policy.settings import Settings

RECIPE_VERSION = 1
SECTION_OF = {
    name: section.name
    for section in fields(Settings)
    for name in declarations(getattr(Settings(), section.name))
}


class UserFile(NamedTuple):
    file_name: str
    function: str
    source: str


@dataclass(frozen=True)
class Policy:
    """Made by `load_policy`. `code` is a preset's name, a user's file, or a function held in memory."""

    name: str
    code: str | UserFile | UserFunction
    parameters: Mapping[str, Value] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    tuned_for: Rules | None = None
    source_path: Path | None = field(default=None, compare=False)  # of a user's file, on this machine

    @classmethod
    def of(cls, name: str, code: str | UserFile | UserFunction) -> Self:
        """The policy with its author's defaults."""
        if isinstance(code, str) and code not in PRESETS:
            raise InputError(unknown_name("policy", code, PRESETS))
        bare = cls(name, code)
        defaults = {key: declared.default for key, declared in bare.declared.items()}
        return bare.with_values(defaults).with_values(PRESETS[code].settings if isinstance(code, str) else {})

    @cached_property
    def _function(self) -> UserFunction:
        code = self.code
        assert not isinstance(code, str)
        return function_in(code.source, code.file_name, code.function) if isinstance(code, UserFile) else code

    @property
    def declared(self) -> dict[str, Declared]:
        return declarations(PRESETS[self.code]) if isinstance(self.code, str) else declared_by(self._function)

    @cached_property
    def decide(self) -> Decide:
        if isinstance(self.code, str):
            decide = replace(PRESETS[self.code], **self.parameters).composed()  # type: ignore[arg-type]
        else:
            function, parameters = self._function, self.parameters

            def decide(view: View, /) -> Decision:
                return well_formed(function(view, **parameters))

        retrieval = self.settings.retrieval
        return (lambda view: with_notes(view, decide(view), retrieval.gate)) if retrieval.corpus else decide

    def with_values(self, values: Mapping[str, object], name: str | None = None) -> Self:
        """A copy with other parameters or settings. A setting may be named with its section or without."""
        declared, settings, parameters = self.declared, self.settings, dict(self.parameters)
        for key, value in values.items():
            section, _, bare = key.rpartition(".")
            if bare in declared and section in ("", "parameters"):
                parameters |= checked_values({bare: value}, declared, "parameter")
            elif bare in SECTION_OF and section in ("", SECTION_OF[bare]):
                changed = overridden(getattr(settings, SECTION_OF[bare]), {bare: value}, "setting")
                settings = replace(settings, **{SECTION_OF[bare]: changed})
            elif bare in declared or bare in SECTION_OF:
                home = "parameters" if bare in declared else SECTION_OF[bare]
                raise InputError(f"{bare} belongs under [{home}], not [{section}]")
            else:
                raise InputError(unknown_name("parameter or setting", bare, [*declared, *SECTION_OF]))
        if isinstance(self.code, str):
            replace(PRESETS[self.code], **parameters)  # type: ignore[arg-type]  # checks them together
        return replace(self, name=name or self.name, parameters=parameters, settings=settings)

    def recipe(self) -> dict[str, Any]:
        """All that makes this policy, ready for JSON. Defaults are spelt out, since they may change."""
        if not isinstance(self.code, str | UserFile):
            raise InputError(f"{self.name} lives only in memory; save it and name it as file.py:function")
        recipe = {
            "version": RECIPE_VERSION,
            "name": self.name,
            "code": self.code if isinstance(self.code, str) else self.code._asdict(),
            "parameters": dict(self.parameters),
            "settings": asdict(self.settings),
            "tuned_for": self.tuned_for and self.tuned_for._asdict(),
        }
        return dict(json.loads(json.dumps(recipe)))

    @classmethod
    def from_recipe(cls, recipe: Mapping[str, Any]) -> Self:
        try:
            if recipe["version"] != RECIPE_VERSION:
                raise InputError(f"the policy has version {recipe['version']}; this Olympace reads version 1")
            code, tuned_for = recipe["code"], recipe["tuned_for"]
            values = {
                f"{section}.{name}": value
                for section, named in {"parameters": recipe["parameters"], **recipe["settings"]}.items()
                for name, value in named.items()
            }
            policy = cls.of(recipe["name"], code if isinstance(code, str) else UserFile(**code))
            return replace(policy.with_values(values), tuned_for=tuned_for and Rules(**tuned_for))
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"the stored policy is damaged: {error!r}") from error

    @property
    def hash(self) -> str:
        """Of what decides the policy's behaviour; its name is left out."""
        recipe = {key: self.recipe()[key] for key in ("code", "parameters", "settings")}
        return hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()

    def __getstate__(self) -> dict[str, Any]:
        # Without the cached functions: another process runs the user's source afresh.
        return {each.name: getattr(self, each.name) for each in fields(self)}
