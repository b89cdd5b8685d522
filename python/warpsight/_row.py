"""Gives a JSON object an attribute for each key that its class annotates.

A row is a real dict, and its attributes only read and write that dict's items, so the two views
cannot disagree.
"""

import copy
from typing import Any, ClassVar, TypeVar, get_args, get_origin, get_type_hints

_RowT = TypeVar("_RowT", bound="Row")


class Row(dict[str, Any]):
    """A dictionary whose keys are also typed attributes."""

    __slots__ = ()
    # The keys that hold a row or a list of rows, with those rows' class.
    _nested: ClassVar[dict[str, type["Row"]]]

    def __init_subclass__(cls) -> None:
        cls._nested = {}
        for key, annotation in get_type_hints(cls).items():
            if get_origin(annotation) is ClassVar:
                continue
            if hasattr(Row, key):
                raise TypeError(
                    f"{cls.__name__}.{key} would hide a method of dict. Rename the key."
                )
            setattr(cls, key, _attribute(key))
            if inner := _row_class_in(annotation):
                cls._nested[key] = inner

    @classmethod
    def from_dict(cls: type[_RowT], data: dict[str, Any]) -> _RowT:
        """Gives attributes to the command's parsed JSON, or to a result that was pickled.

        The result shares the lists in `data`, whose rows are replaced by equal ones.
        """
        row = cls(data)
        for key, inner in cls._nested.items():
            value = row.get(key)
            if isinstance(value, list):
                # In place, so that a long list is never held twice.
                convert = inner.from_dict if inner._nested else inner
                for index, item in enumerate(value):
                    value[index] = convert(item)
            elif value is not None:
                row[key] = inner.from_dict(value)
        return row

    def __reduce__(self) -> tuple[Any, ...]:
        # As a plain dict, so that a pickle opens without Warpsight, and in `torch.load`.
        return dict, (), None, None, iter(self.items())

    # Without these two, copies would go through __reduce__ and lose their attributes.
    def __copy__(self: _RowT) -> _RowT:
        return type(self)(self)

    def __deepcopy__(self: _RowT, memo: dict[int, Any]) -> _RowT:
        twin = memo[id(self)] = type(self)()
        twin.update((key, copy.deepcopy(value, memo)) for key, value in self.items())
        return twin


def _attribute(key: str) -> property:
    def read(row: Row) -> Any:
        try:
            return row[key]
        except KeyError:
            raise AttributeError(f"this {type(row).__name__} has no key {key!r}.") from None

    def write(row: Row, value: Any) -> None:
        row[key] = value

    return property(read, write, doc=f"The same as `[{key!r}]`.")


def _row_class_in(annotation: Any) -> type[Row] | None:
    """Finds Kernel in `Kernel`, `list[Kernel]` or `list[Kernel] | None`."""
    if get_origin(annotation) is None:
        return annotation if issubclass(annotation, Row) else None
    inner = (one for one in get_args(annotation) if not isinstance(one, str))
    return next(filter(None, map(_row_class_in, inner)), None)
