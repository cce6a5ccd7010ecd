"""The documentation agrees with the code."""

import re
import shutil

from runtally.cli.app import app
from scripts.write_reference import REFERENCE_PATH, render_reference
from tests.support.cli import write_config
from tests.support.docs import find_code_blocks
from tests.support.paths import PROJECT_ROOT

DOC_PATHS = [PROJECT_ROOT / "README.md", *sorted(PROJECT_ROOT.glob("docs/*.md"))]


def test_reference_page_matches_generated_text():
    assert REFERENCE_PATH.read_text(encoding="utf-8") == render_reference(), "run `make docs`"


def test_documented_queries_return_rows_on_example(runtally):
    runtally.run_report("--config", PROJECT_ROOT / "data/example/runtally.toml")
    queries = find_code_blocks("sql", PROJECT_ROOT / "docs/queries.md")
    assert len(queries) == 16
    for query in queries:
        assert runtally.run_sql(query), query


def test_documented_configs_are_valid(runtally):
    for text in (text for page in DOC_PATHS for text in find_code_blocks("toml", page)):
        write_config(text)
        assert (
            runtally("report")
            .stderr.splitlines()[-1]
            .startswith(("runtally: no ", "runtally: nothing could be loaded", "runtally: cannot read review"))
        ), text


def test_commands_are_documented_and_links_resolve():
    text = "".join(page.read_text(encoding="utf-8") for page in DOC_PATHS)
    for command in (command for command in app.registered_commands if not command.hidden):
        assert f"runtally {command.name}" in text
    for page in DOC_PATHS:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
            target = page.parent / (file or page.name)
            assert target.exists(), (page, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8") if anchor else "", re.MULTILINE)
            assert not anchor or anchor in [heading.lower().replace(" ", "-").replace("`", "") for heading in headings]


def test_counting_rules_name_existing_models():
    model_names = re.findall(
        r"\| `(\w+)` \|$", (PROJECT_ROOT / "docs/counting.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert model_names and set(model_names) <= {path.stem for path in PROJECT_ROOT.glob("sql/**/*.sql")}


def test_library_examples_print_what_their_comments_show(tmp_path, capfd):
    shutil.copytree(PROJECT_ROOT / "data/example", tmp_path / "data/example")
    code = "".join(find_code_blocks("python", PROJECT_ROOT / "docs/library.md"))
    exec(code, {})
    assert capfd.readouterr().out.splitlines() == re.findall(r"^# (.*)", code, re.MULTILINE)
