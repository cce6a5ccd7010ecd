"""The models in `sql/`: what each one's path and header declare, and which tables its query reads."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from runtally import locations
lazy from runtally.model.syntax import QuerySyntax, parse_queries

type _Syntax = QuerySyntax  # `@dataclass` would resolve the lazy import.
_SETTING = re.compile(r"^-- (key|materialized|requires|empty without|schema): (.+)$", re.MULTILINE)
_COLUMN_COMMENT = re.compile(r"(\w+),?  -- (.+)$", re.MULTILINE)


@dataclass
class Model:
    path: Path
    sql: str
    syntax: _Syntax

    def __post_init__(self) -> None:
        self.name = self.path.stem
        self.source = self.path.parent.name if self.path.parent.parent.name == "sources" else None
        self.is_shape = self.path.parent.name == "shapes"
        self.target_shape = f"all_{self.name.partition('__')[2]}" if "__" in self.name else None
        # Marts are stored in the database; the other layers last for one build.
        self.is_mart = not (self.is_shape or self.target_shape or self.name.startswith(("stg_", "int_")))

    @cached_property
    def _settings(self) -> dict[str, str]:
        return dict(_SETTING.findall(self.sql))

    @property
    def is_view(self) -> bool:
        return self._settings.get("materialized", "view" if self.name.startswith("stg_") else "table") == "view"

    @property
    def key(self) -> str | None:
        return self._settings.get("key")

    @property
    def driving_model(self) -> str | None:
        """The dependency without whose rows this model has none. If it is empty, DuckDB need not plan the query."""
        return self._settings.get("empty without")

    @property
    def required_table(self) -> str | None:
        """For a model that feeds a shape: the lake table without whose rows it has none, and is skipped."""
        return self._settings.get("requires", "").removeprefix("lake_") or None

    @property
    def schema(self) -> str:
        return self._settings.get("schema", "main")

    @property
    def qualified_name(self) -> str:
        return f"store.{self.schema}.{self.name}"

    @property
    def description(self) -> str:
        header = re.match(r"(?:-- .*\n)*", _SETTING.sub("", self.sql))
        return " ".join(line[3:] for line in (header[0] if header else "").splitlines())

    @cached_property
    def column_comments(self) -> dict[str, str]:
        return dict(_COLUMN_COMMENT.findall(self.sql))

    @property
    def columns(self) -> list[str]:
        """The columns of a shape, each of which has an alias."""
        return self.syntax.aliases


class ModelGraph:
    def __init__(self) -> None:
        paths = list_model_files()
        queries = [path.read_text(encoding="utf-8") for path in paths]
        self.models = {model.name: model for model in map(Model, paths, queries, parse_queries(queries), strict=True)}

    def get_dependencies(self, model: Model) -> list[str]:
        """Return the tables that `model` reads or, for a shape, the models that feed it."""
        if model.is_shape:
            return [other.name for other in self.models.values() if other.target_shape == model.name]
        return model.syntax.tables


def list_model_files() -> list[Path]:
    layers = (path for path in locations.SQL_DIRECTORY.iterdir() if path.is_dir() and path.name != "queries")
    return sorted((path for layer in layers for path in layer.rglob("*.sql")), key=str)
