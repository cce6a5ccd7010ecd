"""Dependencies between the SQL models."""

from runtally.model import graph
from runtally.sources import get_lake_tables, get_sources


def test_models_depend_only_on_earlier_layers_and_core_is_source_independent():
    def get_layer(model):
        directory = "sources" if model.source else model.path.parent.name
        return ["reads", "sources", "shapes", "core", "marts"].index(directory), not model.name.startswith("stg_")

    models = (model_graph := graph.ModelGraph()).models
    for model in models.values():
        for dependency in (models[name] for name in model_graph.get_dependencies(model) if name in models):
            # A model that compares sources can feed a shape, so that the runner can skip it.
            assert get_layer(dependency) <= get_layer(model) or dependency.required_table, (model.name, dependency.name)
            assert dependency.source in (None, model.source) or model.is_shape or dependency.is_mart, (
                model.name,
                dependency.name,
            )
        if model.name.startswith("stg_"):
            assert len(model_graph.get_dependencies(model)) == 1 and "group by" not in model.sql
    assert {model.source for model in models.values()} == {None, *get_sources()}


def test_shape_depends_on_its_feeding_models_and_lists_its_columns():
    model_graph = graph.ModelGraph()
    labels = model_graph.models["all_labels"]
    assert labels.columns == ["session_id", "precedence", "task", "outcome", "repository", "git_remote"]
    assert model_graph.get_dependencies(labels) == [
        f"{source}__labels" for source in ("ad_sdlc", "run_attempts", "run_records", "telemetry")
    ]


def test_every_table_that_a_model_reads_is_provided():
    model_graph = graph.ModelGraph()
    config_tables = ("prices", "task_rules", "attribution_rules")
    provided = {*model_graph.models, *(f"lake_{name}" for name in get_lake_tables()), *config_tables}
    for model in model_graph.models.values():
        assert model.syntax.tables or model.is_shape, model.name
        assert set(model.syntax.tables) <= provided, model.name
