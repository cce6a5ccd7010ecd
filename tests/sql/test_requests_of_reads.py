"""The query that sizes a loss runs on the databases of every lake format."""

import duckdb
import pytest

from runtally.queries import fetch_rows


@pytest.mark.parametrize(
    "requests",
    [
        "(values (2, 1, 0.5), (3, -7, 0.25), (5, 4, 9)) as _(read_id, file_id, cost_usd)",  # -7 is a partition.
        "(values (1, 0.5), (1, 0.25), (4, 9)) as _(file_id, cost_usd)",
    ],
)
def test_requests_of_every_read_of_the_file_are_counted(requests):
    with duckdb.connect() as connection:
        connection.execute("create table reads as from (values (2, 1), (3, 1), (5, 4)) as _(read_id, file_id)")
        connection.execute(f"create table requests as from {requests}")
        assert fetch_rows(connection, "requests_of_reads", read_ids=[2]) == [(2, 0.75)]
