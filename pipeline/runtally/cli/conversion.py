"""Convert valid arguments without pydantic, whose import by typer takes a tenth of a quick command."""

import os
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any

from typer.core import TyperArgument, TyperOption


class _Converter:
    """Precedes typer's converter, which still rejects invalid values and converts the other types."""

    def __init__(self, parameter: TyperArgument | TyperOption) -> None:
        self._parameter, self._item_type = parameter, parameter.type_descriptor.item_type

    def coerce(self, value: Any, **options: Any) -> Any:
        with suppress(ValueError):
            return [*map(self._convert_item, value)] if isinstance(value, list | tuple) else self._convert_item(value)
        return _get_typer_converter(self._parameter).coerce(value, **options)

    def _convert_item(self, value: Any) -> Any:
        if value is None or isinstance(value, self._item_type):
            return value
        is_readable_path = self._item_type is Path and (os.access(value, os.R_OK) or not os.path.exists(value))
        if is_readable_path or issubclass(self._item_type, StrEnum):
            return self._item_type(value)
        raise ValueError


_get_typer_converter = TyperOption.get_runtime_param


def install_converter() -> None:
    for parameter_type in (TyperArgument, TyperOption):
        setattr(parameter_type, "get_runtime_param", lambda parameter: _Converter(parameter))  # noqa: B010
