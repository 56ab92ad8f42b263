"""Read-only data, so that a bug in the search cannot change what the kernel relies on."""

from functools import cache
from typing import Any, NoReturn, TypeVar, cast

from gmpy2 import mpq

from verify.kernel.errors import InternalError

T = TypeVar("T")
_ATOMS = frozenset((mpq, int, str, bool, float, type(None)))


def _refuse(*_: object, **__: object) -> NoReturn:
    raise InternalError("the kernel's data is read-only; change a copy")


class _List(list[Any]):
    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class _Dict(dict[Any, Any]):
    update = setdefault = pop = popitem = clear = __setitem__ = __delitem__ = __ior__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _set_if_private(holder: object, name: str, value: object) -> None:
    """Private attributes serve as memos."""
    if not name.startswith("_"):
        _refuse()
    object.__setattr__(holder, name, value)


@cache
def _locked(kind: type) -> type:
    def unlocked_copy(holder: object) -> object:
        twin: object = object.__new__(kind)
        vars(twin).update(vars(holder))
        return twin

    members = {"__slots__": (), "__setattr__": _set_if_private, "__copy__": unlocked_copy}
    return type(kind.__name__, (kind,), members)


def frozen(value: T) -> T:
    """Containers as read-only copies. An array becomes read-only in place."""
    return value if type(value) in _ATOMS else cast(T, _frozen(value))


def _frozen(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        plain = _ATOMS.issuperset(map(type, value.values()))
        return _Dict(value if plain else zip(value, map(frozen, value.values())))
    if kind is list:
        return _List(value if _ATOMS.issuperset(map(type, value)) else map(frozen, value))
    if isinstance(value, tuple):
        plain = _ATOMS.issuperset(map(type, value))
        return value if plain else tuple.__new__(kind, map(frozen, value))
    if kind is set:
        return frozenset(value)
    if kind.__name__ == "ndarray":
        value.flags.writeable = False
    return value


def locked(holder: T) -> T:
    """The same object, with its public attributes frozen. For what `Ledger.shared` hands out."""
    if vars(type(holder)).get("__setattr__") is not _set_if_private:
        attributes = vars(holder)
        attributes.update({k: frozen(v) for k, v in attributes.items() if not k.startswith("_")})
        holder.__class__ = _locked(cast(type, type(holder)))
    return holder
