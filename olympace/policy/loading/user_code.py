"""A user's own policy function: running its source, and reading its keyword arguments as parameters."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from types import ModuleType

from olympace.errors import InputError, unknown_name
from olympace.policy.parameters import Declared
from olympace.policy.referee.consult import describe

UserFunction = Callable[..., object]


def function_in(source: str, file_name: str, name: str) -> UserFunction:
    module = ModuleType(f"olympace_policy_{hashlib.sha256(source.encode()).hexdigest()[:12]}")
    sys.modules[module.__name__] = module  # dataclasses look their module up
    try:
        with redirect_stdout(sys.stderr):
            exec(compile(source, f"<policy {file_name}>", "exec"), module.__dict__)
    except SyntaxError as error:
        raise InputError(f"line {error.lineno}: {error.msg}") from error
    except (Exception, SystemExit) as error:
        raise InputError(f"failed to load: {describe(error)}") from error
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in functions:
        own = [key for key, value in functions.items() if getattr(value, "__module__", "") == module.__name__]
        raise InputError(unknown_name("function", name, own))
    return functions[name]  # type: ignore[no-any-return]


def declared_by(function: UserFunction) -> dict[str, Declared]:
    try:
        signature = inspect.signature(function)
        signature.bind("view")
    except (TypeError, ValueError) as error:
        raise InputError(f"a policy takes the view, and other arguments need defaults: {error}") from error
    if inspect.iscoroutinefunction(function):
        raise InputError("a policy is a plain function, not an async one")
    return {
        argument.name: Declared(argument.default)
        for argument in list(signature.parameters.values())[1:]
        if isinstance(argument.default, bool | int | float | str)
    }
