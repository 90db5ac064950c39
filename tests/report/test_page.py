from html.parser import HTMLParser

import numpy as np
import pytest

import likeliest as lk
from likeliest.report.page import Contents, report_page

VALUES = np.random.default_rng(0).normal(10, 2, 40)


class Page(HTMLParser):
    def __init__(self, result, *args, **options):
        super().__init__()
        self.tags, self.attributes, self.texts, self.rows = [], [], [], []
        self.feed(report_page(result, Contents(*args, **options)))
        self.text = "".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, data):
        self.texts.append(data)
        if self.lasttag == "td" and data.strip():
            self.rows[-1].append(data)

    def numbers(self, name):
        return [float(cell) for row in self.rows if row[:1] == [name] for cell in row[1:]]


@pytest.fixture(scope="module")
def page():
    return Page(lk.fit("normal", VALUES), "likeliest fit normal 'a b.csv'", ["2*mu"], level=0.9)


def test_the_page_has_every_part(page):
    for part in ("Verified maximum.", "Anderson-Darling", "likeliest fit normal 'a b.csv'"):
        assert part in page.text
    assert page.tags.count("svg") == page.tags.count("figure") == 7
    assert "Not available" not in page.text


def test_estimates_and_intervals_match_the_closed_form(page):
    mean, spread = VALUES.mean(), VALUES.std()
    half = spread * np.sqrt(np.expm1(1.6448536**2 / 40))
    expected = np.array([mean, spread / 40**0.5, mean - half, mean + half])
    assert page.numbers("mu") == pytest.approx(expected, abs=0.005)
    assert page.numbers("2*mu") == pytest.approx(2 * expected, abs=0.005)


def test_the_page_refers_only_to_itself(page):
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    for name, value in page.attributes:
        if name.endswith(("href", "src")):
            assert value.startswith("data:") or value.removeprefix("#") in ids
        elif name == "clip-path":
            assert value.removeprefix("url(#").removesuffix(")") in ids
    assert "script" not in page.tags


def test_users_text_stays_text():
    name, labels = '</title><script>$x$ id="流量"', ["<script>", '--><i>a"b', "$x$"]
    table = {name: VALUES, "g": np.resize(labels, 40)}
    fit = lk.fit(f"`{name}` ~ normal(a[g], s)", table)
    page = Page(fit, "</pre><script>", ["mean()", "<i>"], given={"g": "<script>"})
    assert not {"script", "i"} & set(page.tags)
    assert {name, *labels, *(f"a[{each}]" for each in labels), "</pre><script>"} <= set(page.texts)
    assert page.numbers("mean()")[0] == pytest.approx(VALUES[::3].mean(), abs=0.005)


def test_a_part_that_cannot_be_had_gives_its_reason():
    table = {"low": VALUES - 1, "high": VALUES + 1}
    page = Page(lk.fit("interval(low, high) ~ normal", table), "", ["sigm"])
    assert "Not available. The rows' intervals overlap" in page.text
    assert "Did you mean sigma?" in page.text
    assert len(page.numbers("sigma")) == 4


def test_a_boundary_is_said_first_and_keeps_its_interval():
    page = Page(lk.fit("x ~ normal(A, s); A > 12", VALUES, fixed={"s": 2}), "")
    assert ("class", "verdict boundary") in page.attributes
    assert ["s", "2", "fixed"] in page.rows
    assert next(row for row in page.rows if row[:1] == ["A"])[1:4] == ["12", "-", "12"]


def test_sandwich_errors_get_wald_intervals():
    page = Page(lk.fit("normal", VALUES).robust(), "")
    value, error, low, high = page.numbers("sigma")
    assert (low, high) == pytest.approx((value - 1.96 * error, value + 1.96 * error), abs=0.02)
    assert "Profile likelihood" not in page.text


def test_the_method_and_the_simulations_are_those_asked_for():
    fit, simulation = lk.fit("normal", VALUES), {"seed": 5, "replications": 199}
    page = Page(fit, "", method="bootstrap", simulation=simulation, picture=["return"])
    ends = fit.ci("sigma", method="bootstrap", **simulation)
    assert page.numbers("sigma")[2:] == pytest.approx(ends, abs=0.005)
    assert fit.gof(**simulation).message in page.text
    assert "parametric bootstrap" in page.text
    assert page.text.index("Return levels") < page.text.index("Profile likelihood")


def test_groups_get_a_table_and_a_section_each():
    table = {"v": [*VALUES, 1], "<i>": ["<script>"] * 20 + ["b"] * 20 + ["lone"]}
    page = Page(lk.fit_many("v ~ normal", table, by="<i>"), "", ["2*mu"])
    assert "3 fits: 2 ok, 1 failed." in page.text
    assert [row[1] for row in page.rows if row[:1] == ["b"]] == [
        "ok",
        f"{2 * VALUES[20:].mean():.2f}",
    ]
    assert "No estimate for lone" in page.text
    assert page.tags.count("svg") == 4
    assert not {"script", "i"} & set(page.tags)
    test_the_page_refers_only_to_itself(page)
