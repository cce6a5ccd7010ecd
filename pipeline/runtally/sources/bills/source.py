"""The source definition for bills."""

from runtally.sources.definition import Source
lazy from runtally.sources.bills import csv_exports, pages

SOURCE = Source(lambda: [csv_exports.FORMAT, pages.FORMAT])
