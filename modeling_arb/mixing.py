"""Give an object that already exists more methods, by making it an instance of a subclass of its class."""

from functools import cache
from typing import Any, ClassVar


class Mixin:
    """Unlike a patched method, a subclass follows an object into its copies and replicas, and makes no cycle."""

    unmixed: ClassVar[type]
    _mixin: ClassVar[type["Mixin"]]

    @classmethod
    def mix_into(cls: Any, instance: Any) -> None:
        instance.__class__ = _mixed(cls, instance.__class__)

    @classmethod
    def fit_to(cls, base: type) -> None:
        """Called once on each new subclass."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _blank, (self._mixin, self.unmixed), self.__getstate__()


@cache
def _mixed(mixin: type[Mixin], base: type) -> type:
    # transformers and peft look a model up by its class's name and module, and write them into saved files.
    names = {"__module__": base.__module__, "__qualname__": base.__qualname__, "__doc__": base.__doc__}
    mixed: Any = type(base.__name__, (mixin, base), {**names, "unmixed": base, "_mixin": mixin})
    mixed.fit_to(base)
    return mixed


def _blank(mixin: Any, base: Any) -> object:
    return object.__new__(_mixed(mixin, base))
