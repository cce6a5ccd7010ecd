"""The models' inputs that come from the config and the price list instead of the lake."""

import re
from collections.abc import Iterable, Mapping
from functools import partial

import msgspec
import pyarrow as pa
from duckdb import DuckDBPyConnection

from runtally.config import CLAUDE_CODE_KEYS, ModelSettings, Price, ProviderBill
from runtally.connections import quote_literal
from runtally.model.comments import create_table
from runtally.model.prices import RATES, build_price_rows
from runtally.model.runner import TableProvider
from runtally.queries import fetch_rows
from runtally.sources import list_agents
from runtally.sources.bills.lines import hash_key, normalize_text

_BILL_ID = re.compile(r"(?:wrkspc|proj|apikey|key)_[A-Za-z0-9]+\Z")
PRICE_COLUMNS = {
    "model": ("varchar", "The model's name in the logs. One that has no price has a row without rates."),
    "provider": ("varchar", "Who served it, where the logs say so."),
    "speed": ("varchar", "`standard`, or a tier of the list or the config, such as `fast` or `flex`."),
    "valid_from": ("timestamp", "The start of the period, in UTC; null if it has none."),
    "valid_until": ("timestamp", "Its end, not included."),
    "daily_from": ("time", "The time of day from which the rates apply, in UTC; null for midnight."),
    "daily_until": ("time", "The time of day at which they end, not included."),
    "prompt_above": ("bigint", "The tier applies to prompts of more tokens than this."),
    "prompt_up_to": ("bigint", "And of no more than this."),
    **dict.fromkeys(RATES, ("double", "Dollars per million tokens.")),
    "web_search": ("double", "Dollars per thousand searches."),
    "request": ("double", "Dollars per thousand requests."),
    "price_source": ("varchar", "`user`, `list` or `list_estimate`."),
    "cheaper_model": ("varchar", "The nearest current model of the same brand that costs less in that period."),
}


def create_rule_tables(connection: DuckDBPyConnection, settings: ModelSettings) -> str:
    """Create the tables of the config's rules. Return the SQL that sets the variables on each connection."""

    def build_list_literal(rules: object, *fields: str) -> str:
        return _build_json_literal(rules, dict.fromkeys(fields, "varchar"))

    for name, rows in (
        ("directory_rules", build_list_literal(settings.folders, "folder", "project", "repository")),
        ("task_rules", build_list_literal(settings.tasks, "name", "project", "branch", "entrypoint")),
        ("attribution_rules", build_list_literal(settings.attribution, "source", "person", "machine")),
    ):
        numbered_rules = f"unnest({rows}) with ordinality as _(rule, priority)"
        connection.execute(f"create table {name} as select unnest(rule), priority from {numbered_rules}")

    def build_name_rules(names: Mapping[str, str]) -> str:
        rules = build_list_literal([{"key": key, "name": name} for key, name in names.items()], "key", "name")
        return f"[{{'pattern': lower(rule.key), 'name': rule.name}} for rule in {rules}]"

    members = build_list_literal(
        [{"person": person, "team": team} for person, team in settings.list_team_members()], "person", "team"
    )
    discounts = [{"provider": provider, "rate": rate} for provider, rate in settings.discounts.items()]
    variables = {
        "people": build_name_rules(settings.people),
        # `*` stands for every machine. It would otherwise merge all accounts, and outrank the rules for machines.
        "named_people": build_name_rules({key: name for key, name in settings.people.items() if key != "*"}),
        "machine_names": build_name_rules({host: rule.name for host, rule in settings.machines.items() if rule.name}),
        "team_members": f"[lower(normalize_label(member.person)) for member in {members}]",
        "member_teams": f"[member.team for member in {members}]",
        "discounts": build_list_literal(discounts, "provider", "rate"),
        "bill_rules": _build_bill_rules_literal(settings.bills.items()),
        "agents": list_agents(),
    }
    return "; ".join(f"set variable {name} = {value}" for name, value in variables.items())


def _build_bill_rules_literal(bills: Iterable[tuple[str, ProviderBill]]) -> str:
    """Separate names from ids, since an export has only one of the two, and hash keys as the lake does."""
    rules = []
    for provider, bill in bills:
        workspaces = [(normalize_text(workspace) or "").lower() for workspace in bill.workspaces]
        rules.append(
            {
                "provider": provider,
                "has_claude_code_keys": CLAUDE_CODE_KEYS in bill.keys,
                "workspace_names": [name for name in workspaces if not _BILL_ID.match(name)],
                "workspace_ids": [id for id in workspaces if _BILL_ID.match(id)],
                "key_name_hashes": [hash_key(name) for name in bill.keys if not _BILL_ID.match(name)],
                "key_id_hashes": [hash_key(id) for id in bill.keys if _BILL_ID.match(id)],
                "seats": bill.seats,
            }
        )
    lists = ("workspace_names", "workspace_ids", "key_name_hashes", "key_id_hashes", "seats")
    schema = {"provider": "varchar", "has_claude_code_keys": "boolean"} | dict.fromkeys(lists, "varchar[]")
    return _build_json_literal(rules, schema)


def _build_json_literal(rows: object, schema: Mapping[str, str]) -> str:
    """Return a SQL list of structs. `schema` has the type of each field."""
    rows_json, schema_json = (quote_literal(msgspec.json.encode(value).decode()) for value in (rows, [schema]))
    return f"from_json({rows_json}, {schema_json})"


def create_price_provider(configured_prices: Mapping[str, Price] | None) -> TableProvider:
    """Return the provider of `prices`. If `configured_prices` is None, the table is empty."""
    dependencies = (
        ()
        if configured_prices is None
        else ("all_contexts", "all_iterations", "all_requests", "int_summary_candidates", "lake_bill_lines")
    )
    return TableProvider(dependencies, partial(_add_prices, configured_prices))


def _add_prices(configured_prices: Mapping[str, Price] | None, connection: DuckDBPyConnection) -> None:
    if not connection.execute("from duckdb_tables() where table_name = 'prices'").fetchall():
        create_table(
            connection,
            "prices",
            "One row per model, speed, period and tier: the rates behind `cost_usd`.",
            PRICE_COLUMNS,
        )
    if configured_prices is None:
        return
    seen_keys = set(connection.execute("select distinct model, provider from prices").fetchall())
    pending_keys = [key for key in fetch_rows(connection, "models_used") if key[0]]
    rows = []
    while pending_keys:
        if (key := pending_keys.pop()) not in seen_keys:
            seen_keys.add(key)
            rows += (model_rows := build_price_rows(key[0], key[1], configured_prices))
            pending_keys += [(row["cheaper_model"], key[1]) for row in model_rows if row.get("cheaper_model")]
    if rows:
        connection.register("new_prices", pa.Table.from_pylist([dict.fromkeys(PRICE_COLUMNS) | row for row in rows]))
        connection.execute("insert into prices by name from new_prices")
