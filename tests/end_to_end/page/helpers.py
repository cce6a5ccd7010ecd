"""Read and operate the page."""

import csv


def get_total(page, name="cost"):
    return float(page.get_attribute(f"#totals [data-figure={name}]", "data-value"))


def get_table(page, key):
    return page.locator(f"data-table[data-key={key}]")


def sort_table(table, heading):
    table.locator("th").get_by_text(heading, exact=True).click()


def read_column(table, heading):
    index = table.locator("th").all_text_contents().index(heading)
    return table.locator(f"td:nth-child({index + 1})").all_text_contents()


def download_csv(table):
    with table.page.expect_download() as download:
        table.get_by_role("button", name="Download CSV").click()
    with open(download.value.path(), newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def reload_page(page):
    page.reload()
    page.wait_for_selector("html.scripted")
