"""A resolved policy: a pure function with frozen settings, and the recipe that rebuilds it elsewhere."""

import hashlib
import json
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from olympace.errors import InputError, unknown_name
from olympace.policy.loading.user_code import (
    UserCode,
    UserFile,
    UserFunction,
    as_vote,
    declared_by,
    function_of,
    label,
    read_vote,
)
from olympace.policy.loading.versions import RENAMED_IN_VERSION_2, only_in
from olympace.policy.parameters import Declared, Value, checked_values, declarations, overridden
from olympace.policy.parts.modifiers import with_notes
from olympace.policy.presets import PRESETS
from olympace.policy.presets.base import Preset
from olympace.policy.records import Decide, Decision, Rules, View
from olympace.policy.referee.consult import well_formed
from olympace.policy.settings import Settings

__all__ = ["RECIPE_VERSION", "SECTIONS", "SECTION_OF", "Policy", "UserFile"]

RECIPE_VERSION = 2
SECTIONS = tuple(section.name for section in fields(Settings))
_DEFAULTS = {section: declarations(getattr(Settings(), section)) for section in SECTIONS}
SECTION_OF = {name: section for section, declared in _DEFAULTS.items() for name in declared}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Policy:
    """Made by `load_policy`. `code` is a preset's name, a user's file, or a function held in memory."""

    name: str
    code: str | UserCode
    parameters: Mapping[str, Value] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    tuned_for: Rules | None = None
    source_path: Path | None = field(default=None, compare=False)  # of the user's file, on this machine
    own_vote: UserCode | None = None  # a preset's vote, where it is the user's function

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
        assert not isinstance(self.code, str)
        return function_of(self.code)

    def _preset(self) -> Preset:
        assert isinstance(self.code, str)
        own_vote = None if self.own_vote is None else as_vote(self.own_vote)
        return replace(PRESETS[self.code], own_vote=own_vote, **self.parameters)  # type: ignore[arg-type]

    @property
    def declared(self) -> dict[str, Declared]:
        return declarations(PRESETS[self.code]) if isinstance(self.code, str) else declared_by(self._function)

    @property
    def runs_user_code(self) -> bool:
        return not isinstance(self.code, str) or self.own_vote is not None

    @property
    def given(self) -> list[str]:
        """The settings that the user or the preset chose, even where the choice equals the default."""
        return sorted(name for section in SECTIONS for name in getattr(self.settings, section).given)

    @cached_property
    def decide(self) -> Decide:
        if isinstance(self.code, str):
            decide = self._preset().composed()
        else:
            function, parameters = self._function, self.parameters

            def decide(view: View, /) -> Decision:
                return well_formed(function(view, **parameters))

        retrieval = self.settings.retrieval
        return (lambda view: with_notes(view, decide(view), retrieval.gate)) if retrieval.corpus else decide

    def with_values(self, values: Mapping[str, object], name: str | None = None) -> Self:
        """A copy with other parameters or settings. A setting may be named with its section or without.

        A preset's `vote` may also be a function, or `file.py:function`.
        """
        policy = self.accepting(values)
        declared = policy.declared
        for key, value in values.items():
            section, _, bare = key.rpartition(".")
            if bare in declared and section in ("", "parameters"):
                policy = policy._with_parameter(bare, value, declared)
            elif bare in SECTION_OF and section in ("", SECTION_OF[bare]):
                policy = policy._with_setting(bare, value)
            elif bare in declared or bare in SECTION_OF:
                home = "parameters" if bare in declared else SECTION_OF[bare]
                raise InputError(f"{bare} belongs under [{home}], not [{section}]")
            else:
                raise InputError(unknown_name("parameter or setting", bare, [*declared, *SECTION_OF]))
        if isinstance(policy.code, str):
            policy._preset()  # checks the parameters together, and the user's vote
        return replace(policy, name=name or self.name)

    def _with_parameter(self, name: str, value: object, declared: dict[str, Declared]) -> Self:
        if not declared[name].takes_function:
            checked = checked_values({name: value}, declared, "parameter")
            return replace(self, parameters={**self.parameters, **checked})
        code, path = None, None
        if isinstance(value, UserFile) or callable(value):
            code = value
        elif (value := checked_values({name: value}, declared, "parameter")[name]) not in declared[
            name
        ].choices:
            code, path = read_vote(str(value))
        parameters = {**self.parameters, name: str(value) if code is None else label(code)}
        return replace(self, parameters=parameters, own_vote=code, source_path=path)

    def _with_setting(self, name: str, value: object) -> Self:
        section = overridden(getattr(self.settings, SECTION_OF[name]), {name: value}, "setting")
        section = replace(section, given=section.given | {name})
        return replace(self, settings=replace(self.settings, **{SECTION_OF[name]: section}))

    def accepting(self, names: Iterable[str]) -> Self:
        """This policy, or its preset's former rules if `names` holds a parameter that only those have."""
        if not isinstance(self.code, str) or self.code not in RENAMED_IN_VERSION_2:
            return self
        former, names = RENAMED_IN_VERSION_2[self.code], list(names)
        if not (retired := only_in(former, self.code, names)):
            return self
        if newer := only_in(self.code, former, [*names, *self._changed()]):
            raise InputError(f"{retired[0]} belongs to {former} and {newer[0]} to {self.code}: give only one")
        logger.warning(
            f"{retired[0]} is a parameter of {former}, the former {self.code}, so {former} is used."
        )
        return self._on_preset(former)

    def _changed(self) -> dict[str, Value]:
        declared = self.declared
        return {name: value for name, value in self.parameters.items() if value != declared[name].default}

    def _on_preset(self, preset: str) -> Self:
        return replace(
            self, code=preset, parameters={**self.of(preset, preset).parameters, **self._changed()}
        )

    def recipe(self) -> dict[str, Any]:
        """All that makes this policy, ready for JSON. Defaults are spelt out, since they may change."""
        if callable(self.code) or callable(self.own_vote):
            what = self.name if callable(self.code) else f"the vote {self.parameters['vote']}"
            raise InputError(f"{what} lives only in memory; save it and name it as file.py:function")
        recipe = {
            "version": RECIPE_VERSION,
            "name": self.name,
            "code": self.code if isinstance(self.code, str) else self.code._asdict(),
            "own_vote": self.own_vote and self.own_vote._asdict(),
            "parameters": dict(self.parameters),
            "settings": self._setting_values(),
            "given": self.given,
            "tuned_for": self.tuned_for and self.tuned_for._asdict(),
        }
        return dict(json.loads(json.dumps(recipe)))

    def _setting_values(self) -> dict[str, dict[str, Value]]:
        return {
            section: {name: getattr(getattr(self.settings, section), name) for name in declared}
            for section, declared in _DEFAULTS.items()
        }

    @classmethod
    def from_recipe(cls, recipe: Mapping[str, Any]) -> Self:
        """The policy that a recipe of any version describes. What it does not mention has its default."""
        try:
            policy = cls.of(recipe["name"], _stored_code(recipe))
            values = {f"parameters.{name}": value for name, value in recipe["parameters"].items()}
            if recipe.get("own_vote"):
                values["parameters.vote"] = UserFile(**recipe["own_vote"])
            current, given = policy._setting_values(), recipe.get("given", ())
            for section, named in recipe["settings"].items():
                for name, value in named.items():
                    if name in given or json.dumps(value) != json.dumps(current[section][name]):
                        values[f"{section}.{name}"] = value
            tuned_for = recipe["tuned_for"]
            return replace(policy.with_values(values), tuned_for=tuned_for and Rules(**tuned_for))
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"the stored policy is damaged: {error!r}") from error

    def resuming(self, recipe: Mapping[str, Any]) -> Self | None:
        """The policy on which to take up work stored with `recipe`, or None if this one asks for another.

        Settings added since then make no difference, and a preset's name means what it meant then.
        """
        asked, code = self, _stored_code(recipe)
        if recipe["version"] == 1 and isinstance(self.code, str) and self.code in RENAMED_IN_VERSION_2:
            if only_in(self.code, RENAMED_IN_VERSION_2[self.code], self._changed()):
                return None
            asked = self._on_preset(RENAMED_IN_VERSION_2[self.code])
            # A value that equals today's default may have been typed then, when the default was another.
            alike = self.parameters.items() & recipe["parameters"].items()
            asked = replace(asked, parameters={**asked.parameters, **dict(alike)})
        if code != asked.code:  # first, so that no code runs but the user's present code
            return None
        if (recipe.get("own_vote") and UserFile(**recipe["own_vote"])) != asked.own_vote:
            return None
        stored = self.from_recipe(recipe)
        same = (stored.parameters, stored._setting_values()) == (asked.parameters, asked._setting_values())
        return asked if same and ("given" not in recipe or stored.given == asked.given) else None

    @property
    def hash(self) -> str:
        """Of what decides the policy's behaviour in this release. Across releases, use `resuming`."""
        recipe = self.recipe()
        deciding = {key: recipe[key] for key in ("code", "own_vote", "parameters", "settings")}
        return hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()

    def __getstate__(self) -> dict[str, Any]:
        # Without the cached functions: another process runs the user's source afresh.
        return {each.name: getattr(self, each.name) for each in fields(self)}


def _stored_code(recipe: Mapping[str, Any]) -> str | UserFile:
    try:
        version, code = recipe["version"], recipe["code"]
        if version not in (1, RECIPE_VERSION):
            raise InputError(f"the policy has version {version!r:.20}; this Olympace reads versions 1 and 2")
        if not isinstance(code, str):
            return UserFile(**code)
    except (KeyError, TypeError) as error:
        raise InputError(f"the stored policy is damaged: {error!r}") from error
    return RENAMED_IN_VERSION_2.get(code, code) if version == 1 else code
