import os
import re
import runpy
import shlex
import shutil
import tomllib
import urllib.request

import duckdb
from helpers import ROOT, run, serving

from locuslens.data.study import Study


def blocks(language):
    pages = sorted((ROOT / "docs").glob("*.md"))
    return [block for page in pages for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


def test_the_generated_references_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]():
        assert path.read_text() == text, "run python docs/generate.py"


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_examples_on_the_demo_run(simulated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(simulated.path, "demo.duckdb")
    commands = [line for block in blocks("sh") for line in block.splitlines() if "demo.duckdb" in line]
    assert len(commands) >= 6
    for command in commands:
        assert (done := run(*shlex.split(command)[1:])).returncode == 0, done.stderr
    for code in blocks("python"):
        exec(code, {})
    with duckdb.connect("demo.duckdb", read_only=True) as db:
        assert all(db.execute(query).fetchall() for query in blocks("sql"))


def test_the_example_study_file_is_valid(tmp_path):
    (example,) = blocks("toml")
    for name in re.findall(r'"([\w.*]+\.(?:gz|txt))"', example):
        (tmp_path / name.replace("*", "1")).touch()
    assert len(Study.model_validate(tomllib.loads(example), context={"folder": tmp_path}).traits) == 2


def test_the_demo_is_built_once_and_served_without_a_token(tmp_path):
    env = os.environ | {"LOCUSLENS_CACHE": str(tmp_path)}
    with serving("demo", env=env) as url:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert "token" not in url and b"Simulated data" in direct.open(f"{url}_dash-layout").read()
    (resource,) = tmp_path.glob("*/demo.duckdb")
    assert "(0 tasks run" in run("demo", "-o", resource).stderr
