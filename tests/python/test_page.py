"""The page of `ingot inspect --html`: what it measures, and how it behaves in headless Chromium."""

import json
import re
import shutil

import numpy as np
import pytest

import ingot
import inspected_models
import precision_models
import small_models
from browser import Browser, can_isolate
from onnx_models import Graph, ints, normal, save
from processes import run_ingot


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not shutil.which("chromium") or not can_isolate():
        pytest.skip("needs Chromium, which scripts/test installs, and a system that allows user namespaces")
    opened = Browser(tmp_path_factory.mktemp("chromium"))
    yield opened
    opened.close()


def page_of(model, inputs=None, **options):
    path = model.with_suffix(".html")
    ingot.build(model, device="cpu", threads=1, **options).save_html(path, inputs)
    return path


def data_in(page):
    return json.loads(re.search('type="application/json">(.*?)</script>', page.read_text())[1])


def errors_in(page):
    """By precision, the title and the error of each step."""
    data = data_in(page)
    return {each["precision"]: list(zip(data["titles"], each["steps"], strict=True)) for each in data["errors"]}


def show(browser, page, **size):
    browser.open(page, **size)
    assert (browser.problems, browser.requests) == ([], [page.as_uri()])
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not re.search("NaN|undefined|null", browser.text(".columns") + browser.text("header"))


def test_the_errors_are_those_of_real_engines(tmp_path):
    model, inputs = precision_models.perceptron(tmp_path), {"x": normal(4, 64)}
    trials = errors_in(page_of(model, inputs))
    for precision in ("fp16", "bf16", "int8"):
        engine = ingot.build(model, device="cpu", precision=precision, calibration=[inputs], max_error=np.inf)
        errors = [error for _, error in trials[precision]]
        assert errors[-1] == pytest.approx(precision_models.error_against_fp32(engine, model, inputs), rel=0.02)
        assert 0 < errors[0] < errors[-1]


def test_an_engine_in_lower_precision_shows_its_own_errors(tmp_path):
    model, inputs = precision_models.perceptron(tmp_path), {"x": normal(4, 64)}
    pinned = dict(errors_in(page_of(model, inputs, precision="bf16", wide_layers=["dense0"]))["bf16"])
    assert pinned["dense0"] == 0 and 1e-3 < pinned["dense1"] < 1e-2

    # The first step rounds the input to steps of a 127th of its largest magnitude.
    page = page_of(model, inputs, precision="int8", calibration=[inputs], calibration_method="minmax")
    (_, first), *_, (_, last) = errors_in(page)["int8"]
    codes = inputs["x"] * 127 / np.abs(inputs["x"]).max()
    assert first == pytest.approx(np.linalg.norm(codes - np.round(codes)) / np.linalg.norm(codes), rel=1e-3)
    assert first < last < 0.05


def test_layers_of_the_same_name_have_their_own_errors(tmp_path, browser):
    page = page_of(inspected_models.control_flow(tmp_path), inspected_models.control_flow_inputs(turns=3))
    silent, rounded = (error for title, error in errors_in(page)["bf16"] if title == "cell")
    assert silent is None and rounded > 1e-3
    show(browser, page)
    assert "did not run" in browser.text("#graph") and browser.count("#graph .nest") > 0


def test_every_part_follows_the_chosen_step(tmp_path, browser):
    model = precision_models.residual_network(tmp_path, shape=(1, 8, 12, 12))
    ingot.build(model, device="cpu").save(tmp_path / "net.ingot")
    assert run_ingot("inspect", "net.ingot", "--html", "net.html", cwd=tmp_path).stdout == "Wrote net.html\n"
    data = data_in(tmp_path / "net.html")
    titles = data["titles"]
    convolutions = {titles[i]: i for i, step in enumerate(data["engine"]["steps"]) if "conv" in step["ops"]}
    show(browser, tmp_path / "net.html")
    assert browser.text("h1") == "net" and browser.count("#graph .row[data-step]") == len(titles)
    assert browser.count("#errors .series") == 3 and browser.count("#roofline .roof") >= 3
    for section, layer in (("graph", "mix"), ("memory", "stem"), ("errors", "linear"), ("time", "block/second")):
        browser.click(f"#{section} [data-step='{convolutions[layer]}']")
        assert browser.text("#details h2") == layer and layer in browser.text("#graph .row.picked")
        assert browser.count("#roofline .outline") == 1
    assert "block/second" in browser.text("#tooltip")
    assert browser.problems == []
    show(browser, tmp_path / "net.html", width=800)


def test_two_thousand_steps(tmp_path, browser):
    show(browser, page_of(inspected_models.deep(tmp_path, blocks=1000)))
    assert "2,000" in browser.text(".tiles") and browser.count("#graph .row") < 50
    browser.click("#graph input")
    browser.type("block987/")
    assert (browser.text("#details h2"), browser.text("#graph [role=status]")) == ("block987/up", "1 of 2")
    browser.press("Enter")
    assert "block987/down" in browser.text("#graph .row.picked") and "block987/sum" in browser.text("#details")
    browser.click("#graph .row.picked")
    browser.press("ArrowDown")
    assert browser.text("#details h2") == "block988/up"

    everything = browser.count("#memory .mark")
    browser.drag("#memory .chart > svg", 0.5, 0.52)
    assert 0 < browser.count("#memory .mark") < everything / 20
    browser.click("#memory button")
    assert browser.count("#memory .mark") == everything and browser.problems == []


def test_names_stay_text(tmp_path, browser):
    show(browser, page_of(inspected_models.hostile(tmp_path)))
    assert (browser.count("script"), browser.count("img")) == (2, 0)
    for number, name in enumerate(inspected_models.HOSTILE_NAMES[:2]):
        browser.click(f"#graph [data-step='{number}']")
        assert browser.text("#details h2") == name
    assert "\\u202egnp.exe{{data}}{}&amp;" in browser.text("header")
    assert browser.text("#graph").replace("\n", "").isprintable()


def test_what_cannot_be_measured_is_explained(tmp_path, browser):
    g = Graph()
    picks = g.Mul(g.input("index", [2], np.int64), ints(100))
    model = save(g.model(g.MatMul(g.Gather(normal(4, 16), picks), normal(16, 16))), tmp_path)
    show(browser, page_of(model))
    assert all("refuses made-up inputs" in browser.text(section) for section in ("#time", "#roofline", "#errors"))
    assert browser.count("#graph .row[data-step]") > 0 and browser.count("#memory .mark") > 0
    with pytest.raises(ingot.Error, match="lies outside"):
        page_of(model, {"index": ints(1, 1)})


def test_an_engine_with_no_arithmetic(tmp_path, browser):
    show(browser, page_of(small_models.identity(tmp_path)))
    assert "no kernel does any arithmetic" in browser.text("#roofline")
