"""The report, in a real browser."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ml.models.interface import ShapValues
from ml.report import charts, shap_plots
from ml.report.page import ENVIRONMENT
from tests.ml.simulated import Files, reply, scored

MARKUP = "<img src=x onerror=alert(1)>$_^$"


@pytest.fixture
def page(chromium):
    page, trouble = chromium.new_page(offline=True), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error.message))
    page.on("request", lambda sent: sent.is_navigation_request() or trouble.append(sent.url))
    yield page
    page.close()
    assert trouble == []


def test_it_opens_offline_with_the_verdict_first_and_sorts_its_alerts(
    txsift, graph, tmp_path, page
):
    files = Files.simulated(tmp_path / "chain", steps=8, per_step=250)
    files = files.each(lambda rows: rows.assign(**(rows.filter(like="txId") + MARKUP)))
    files.load(txsift, graph, tmp_path / "files")
    reply(txsift, "ml", "train")
    result = reply(txsift, "ml", "eval")
    page.goto(Path(reply(txsift, "ml", "report")["report"]).as_uri())

    assert page.locator("h2").all_inner_texts() == [
        "Verdict",
        "Performance over time",
        "Leakage audit",
        "What drives the scores",
        "Top alerts",
        "Models compared",
        "The graph and the run",
    ]
    assert (
        f"found {result['tp']} of {result['illicit']}" in page.locator(".note").first.inner_text()
    )
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 7
    assert "txsift ml score --out FILE" in page.locator("p code").all_inner_texts()
    page.set_viewport_size({"width": 800, "height": 800})
    cut_off = "[...document.querySelectorAll('.scroll')].filter(e => e.scrollWidth > e.clientWidth)"
    assert page.evaluate(f"{cut_off}.length") == 0
    page.set_viewport_size({"width": 420, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 420

    alerts = page.locator("table.sortable tbody tr")
    listed = alerts.locator("code").all_text_contents()
    csv = scored(txsift, tmp_path / "scores.csv").set_index("id")
    csv["open"], scores = files.classes.set_index("txId")["class"] == "unknown", csv["score"]
    expected = csv.query("alert == 1").sort_values(["open", "score"], ascending=False)[:20]
    assert scores[listed].tolist() == expected["score"].tolist()
    assert alerts.locator("a[href*='cmd=edit']").count() == len(listed)
    assert alerts.locator("svg").count() == alerts.locator("ul").count() == len(listed) > 5
    page.get_by_role("button", name="score").click()
    assert scores[alerts.locator("code").all_text_contents()].is_monotonic_increasing


def test_users_text_stays_text_and_numbers_sort_as_numbers(tmp_path, page):
    frame = pd.DataFrame({MARKUP: [MARKUP, "b", "c"], "amount": [1000.5, None, 9]})
    effects = ShapValues(frame[["amount"]].set_axis([MARKUP], axis=1), [MARKUP], np.eye(3, 1), 0)
    template = """
        {% extends "report/templates/page.html" %}
        {% from "report/templates/macros.html" import figure, table %}
        {% block main %}{{ table(rows, title, true) }}{{ figure(chart, title) }}{% endblock %}
    """
    html = ENVIRONMENT.from_string(template.strip()).render(
        title=MARKUP,
        rows=frame.to_dict("records"),
        chart=charts.embed(shap_plots.beeswarm(effects, 1)),
    )
    (tmp_path / "page.html").write_text(html, "utf-8")
    page.goto((tmp_path / "page.html").as_uri())
    assert page.locator("img").count() == 1
    for order in (["b", "c", MARKUP], [MARKUP, "c", "b"]):
        page.get_by_role("button", name="amount").click()
        assert page.locator("td:first-child").all_inner_texts() == order
