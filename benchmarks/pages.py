"""Server time of each page, through the callback and its JSON, and the cost of the shared file.

python benchmarks/pages.py RESOURCE
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np

import locuslens
from locuslens.components.export.site import write_site
from locuslens.components.pages.locus import TABS
from locuslens.components.server import create_app

MEMBERS = 200_000


def timer(resource):
    app = create_app(resource, token=None)
    client, key = app.server.test_client(), next(key for key in app.callback_map if "above" in key)
    outputs = [output.to_dict() | {"id": output.component_id} for output in app.callback_map[key]["output"]]

    def milliseconds(address):
        request = {"id": "address", "property": "data", "value": {"address": address, "width": 1232}}
        started = time.perf_counter()
        response = client.post("/_dash-update-component", json={"output": key, "outputs": outputs, "inputs": [request]})
        assert response.status_code == 200 and b"This page failed" not in response.data, address
        return 1000 * (time.perf_counter() - started)

    milliseconds("")
    return milliseconds


def row(what, times):
    print(f"| {what} | {np.median(times):.0f} | {np.quantile(times, 0.95):.0f} |", flush=True)


def with_many_members(path, folder):
    """A copy whose loci and set members are repeated until there are enough."""
    with duckdb.connect(copy := shutil.copy(path, folder / "many.duckdb")) as db:
        copies = MEMBERS // db.execute("SELECT count(*) FROM tiers WHERE ranked").fetchall()[0][0]
        for table in ("loci", "tiers"):
            db.execute(
                f"INSERT INTO {table} SELECT t.* REPLACE (locus || '-' || n AS locus) FROM range({copies}) "
                f"r(n), {table} t ORDER BY n, t.rowid"
            )
    return locuslens.open_resource(copy)


def shared_file(resource, loci, folder):
    from playwright.sync_api import sync_playwright

    write_site(resource, loci, path := folder / "shared.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        page.goto(path.as_uri())
        page.locator("#list a").first.wait_for()
        listed = time.perf_counter()
        page.locator("#list a").first.click()
        page.locator("#plot .annotation").first.wait_for()
    size, drawn = path.stat().st_size / 1e6, time.perf_counter() - listed
    print(
        f"\n{len(loci)} loci shared: {size:.1f} MB; it opens in {listed - started:.1f} s, and a locus in "
        f"{drawn:.1f} s more."
    )


def main():
    resource = locuslens.open_resource(sys.argv[1])
    milliseconds, loci = timer(resource), [key for key, row in resource.loci.items() if row["status"] == "ok"]
    print("| Page | Median, ms | 95th percentile, ms |\n|---|---|---|")
    row("A locus not opened before", [milliseconds(f"locus/{locus}") for locus in loci[::3]])
    row("Each tab of a locus", [milliseconds(f"locus/{locus}?tab={tab}") for locus in loci[::20] for tab in TABS])
    row("The other pages", [milliseconds(page) for page in ("", "priorities", "methods", "study") * 5])
    with tempfile.TemporaryDirectory() as folder:
        milliseconds = timer(with_many_members(resource.path, Path(folder)))
        milliseconds("priorities")
        row(
            f"A new tier rule, {MEMBERS:,} ranked members",
            [milliseconds(f"priorities?percent={p}&off={p % 5}") for p in range(40, 60)],
        )
        shared_file(resource, loci[:: max(1, len(loci) // 100)][:100], Path(folder))


if __name__ == "__main__":
    main()
