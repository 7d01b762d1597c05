"""Methods, fields and arguments that were renamed. Old names can be called, set and overridden."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from operator import attrgetter
from typing import Any

from arcbase.compat import agents

# By the class that has them: each old name, and its new one.
_METHODS = {
    "Environment": {"case_names": "episode_names"},
    "GridSpace": {"slot": "operation_index"},
    "Learner": {"descend": "gradient_step"},
}
_FIELDS = {"Transition": {"notes": "aux"}, "AgentState": {"memory": "extra"}}
_ARGUMENTS = {"case": "episode_index"}


def renamed_keys(given: Mapping[str, Any], names: Mapping[str, str] = _ARGUMENTS) -> dict[str, Any]:
    """An old name wins, since `replace(old=...)` passes the field's present value too."""
    kept = {key: value for key, value in given.items() if key not in names}
    if "notes" in given and "notes" in names:  # Such a caller knows no field that came later.
        kept |= {"policy_state": None, "cell_reward": None}
    return kept | {new: given[old] for old, new in names.items() if old in given}


def keeps_old_names[T: type](base: T) -> T:
    """Gives a class, and every subclass to come, its old names."""
    if fields := _FIELDS.get(base.__name__):
        assert dataclasses.is_dataclass(base)
        base.__init__ = _accepting(fields, base.__init__)  # type: ignore[method-assign]
        for old, new in fields.items():
            setattr(base, old, property(attrgetter(new)))
        return base

    def adapt(cls: Any) -> None:
        # Both names are one function in each class, so that `super()` works with either.
        for old, new in _METHODS.get(base.__name__, {}).items():
            for given, lacking in ((old, new), (new, old)):
                if given in vars(cls) and lacking not in vars(cls):
                    setattr(cls, lacking, vars(cls)[given])
        if base.__name__ == "Agent":
            agents.adapt(cls)
        for name in ("reset", "example") if base.__name__ == "Environment" else ():
            method = vars(cls).get(name)
            if callable(method) and "episode_index" in inspect.signature(method).parameters:
                setattr(cls, name, _accepting(_ARGUMENTS, method))

    def on_subclass(cls: Any, **options: Any) -> None:
        adapt(cls)
        super(base, cls).__init_subclass__(**options)  # type: ignore[arg-type]

    adapt(base)
    base.__init_subclass__ = classmethod(on_subclass)  # type: ignore[assignment]
    return base


def _accepting(names: Mapping[str, str], function: Callable[..., Any]) -> Any:
    return wraps(function)(lambda *args, **kwargs: function(*args, **renamed_keys(kwargs, names)))
