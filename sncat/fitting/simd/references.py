"""Named tuples that kernels pass as one pointer.

numba passes each array as about seven numbers, so a tuple of a dozen is slow to pass and slower to compile.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

_operation: Any = intrinsic  # mypy would count `_typing` among the arguments


class _Reference(types.Type):
    def __init__(self, record: Any) -> None:
        self.record = record
        super().__init__(f"Reference({record})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return self.record.instance_class.__name__, ()


@register_model(_Reference)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Reference) -> None:
        super().__init__(manager, kind, manager[kind.record].get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:  # type: ignore[override]
        return kind.record[kind.record.fields.index(name)]


@lower_getattr_generic(_Reference)
def _field(_context: Any, builder: Any, kind: _Reference, address: Any, name: str) -> Any:
    return builder.load(cgutils.gep_inbounds(builder, address, 0, kind.record.fields.index(name)))


@_operation
def by_reference(_typing: Any, record: Any) -> Any:
    """Return a named tuple whose fields can be read by name, until the calling function returns."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return _Reference(record)(record), emit
