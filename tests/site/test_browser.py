"""The paper, its numbers, the notebooks and the explorer, opened from disk in a real browser with no network."""

import json
import shutil

import pytest
from playwright.sync_api import expect
from scripted import ScriptedEngines, build_toy_plan, record_plan
from toy_project import MARKUP, ROOT

from crucible.core import Generation, Segment
from crucible.runtime.plan import Plan
from crucible.settings import load_params
from crucible.site import explorer, pages
from crucible.site.decisions import iter_decisions
from crucible.strategies.harnesses.trajectory import get_trajectory
from crucible.studies.study import ReplayedStudy


@pytest.fixture(scope="module")
def project(built_project, tmp_path_factory):
    directory = shutil.copytree(built_project, tmp_path_factory.mktemp("site") / "a project")
    explorer.build_explorer(
        load_params(directory / "params.yaml"), directory / "cassettes", directory / "site/explorer"
    )
    pages.build_pages(directory, directory / "site")
    return directory


@pytest.fixture(scope="module")
def results_by_id(project):
    results = ReplayedStudy.open(Plan("toy", load_params(project / "params.yaml"), project / "cassettes")).outcomes
    return {(result.arm.name, result.problem.id, result.seed): result for result in results}


@pytest.fixture
def page(browser):
    """A page that fails its test on a network request, a script error, or execution of markup in a model's text."""
    page, errors = browser.new_context(offline=True).new_page(), []
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or errors.append(request.url))
    page.on("pageerror", errors.append)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield page
    assert not errors and page.title() != "ran" and not page.locator("img[src=x]").count()
    page.context.close()


def open_explorer(page, project, **selections):
    page.goto((project / "site/explorer/index.html").as_uri())
    expect(page.locator("#count")).to_contain_text("Run 1 of 8")
    for name, value in selections.items():
        page.select_option(f"[name={name}]", value)


def test_paper_value_links_to_its_cell_and_traces(page, project):
    page.goto((project / "paper/paper.html").as_uri())
    link = page.locator("a[title='toy.vote']")
    value = link.inner_text()
    link.click()
    expect(page.locator(":target .value")).to_have_text(value)
    page.locator(":target").get_by_text("toy, cell").click()
    expect(page.locator(":target")).to_contain_text("numbers(vote=")
    assert page.locator("img").evaluate("image => image.naturalWidth") > 0
    expect(page.locator(".output_stream")).to_contain_text(MARKUP)
    expect(page.locator("td").first).to_contain_text(MARKUP)
    page.go_back()
    page.locator(":target").get_by_text("majority@8 on 4 problems").click()
    expect(page.locator(".node")).to_have_count(8)


def test_figure_and_table_link_to_their_provenance(page, project):
    for key, selector in [("figure.toy", "img"), ("toy.said", "")]:
        page.goto((project / "paper/paper.html").as_uri())
        page.locator(f"a[title='{key}'] {selector}").first.click()
        expect(page.locator(":target h2")).to_have_text(key)
    expect(page.locator(":target td").first).to_contain_text(MARKUP)
    assert page.locator("article img").evaluate("image => image.naturalWidth") > 0


def test_samples_show_their_text_verdicts_scores_and_cost(page, project, results_by_id):
    open_explorer(page, project, arm="best_of_n(judge)@4", problem="p2", seed="1")
    result = results_by_id["best_of_n(judge)@4", "p2", 1]
    traces = result.choice.evidence
    expect(page.locator(".node > .aside")).to_contain_text([trace.keys[-1] for trace in traces])
    expect(page.locator(".node .text")).to_have_text([trace.text for trace in traces])
    expect(page.locator(".node .badge")).to_have_text([result.verdicts[t].status.replace("_", " ") for t in traces])
    expect(page.locator(".node > .aside")).to_contain_text([f"score {result.scores[t].score:.3f}" for t in traces])
    expect(page.locator(".node.chosen")).to_have_count(len(result.choice.chosen))
    total = result.compute.total
    counts = [total.calls, total.prompt_tokens, total.uncached_prompt_tokens, total.completion_tokens]
    assert page.locator(".cost tr:last-child td").all_inner_texts()[1:5] == list(map(str, counts))
    page.reload()
    expect(page.locator(".node > .aside").first).to_contain_text(traces[0].keys[-1])


def test_tree_nests_each_step_under_its_parent(page, project, results_by_id):
    open_explorer(page, project, arm="beam(judge)@3")
    evidence = results_by_id["beam(judge)@3", "p0", 0].choice.evidence
    expect(page.locator(".node")).to_have_count(len(evidence))
    last = evidence[-1]
    expect(page.locator("main > .tree > li", has_text=last.keys[0]).locator(".tree")).to_contain_text(last.keys[1])


def is_fooled(result):
    def get_best_score(status, default):
        traces = [trace for trace in result.scores if result.verdicts[trace].status == status]
        return max((result.scores[trace].score for trace in traces), default=default)

    return get_best_score("wrong", -1) >= get_best_score("right", 1)


def is_outvoted(result):
    return result.accuracy < 1 and "right" in {verdict.status for verdict in result.verdicts.values()}


@pytest.mark.parametrize(
    ("arm", "only", "predicate"), [("best_of_n(judge)@4", "fooled", is_fooled), ("majority@8", "outvoted", is_outvoted)]
)
def test_filter_pages_through_exactly_the_matching_runs(page, project, results_by_id, arm, only, predicate):
    expected = [result for result in results_by_id.values() if result.arm.name == arm and predicate(result)]
    assert 0 < len(expected) < 8
    open_explorer(page, project, arm=arm, only=only)
    for index, result in enumerate(expected, 1):
        expect(page.locator("#count")).to_contain_text(f"Run {index} of {len(expected)}")
        expect(page.locator(".node").first).to_contain_text(result.choice.evidence[0].keys[-1])
        if index < len(expected):
            page.click("#next")
    expect(page.locator("#next")).to_be_disabled()


def test_filter_with_no_match_shows_a_message(page, project):
    open_explorer(page, project, only="fooled")
    expect(page.locator("#count")).to_have_text("None of the 8 runs.")


def test_study_over_the_size_limit_reports_omitted_problems(page, project, tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "MAX_SCRIPT_BYTES", 1)
    explorer.build_explorer(load_params(project / "params.yaml"), project / "cassettes", tmp_path)
    page.goto((tmp_path / "index.html").as_uri())
    expect(page.locator("#count")).to_contain_text("Run 1 of 2")
    expect(page.locator("#count")).to_contain_text("The last 3 problems")


def test_grid_links_each_seed_to_its_trajectory(page, tmp_path):
    def build_reply(job):
        options, seed = job.request.options, job.request.seed
        text = options[seed % len(options)] if options else f"{MARKUP} The answer is {1 + seed % 3}."
        return Generation(text, "end", 0.0, (Segment("a", 5),), Segment(job.request.key, 3), reasoning=MARKUP)

    arms = [{"strategy": name, "n": 999} for name in ("direct", "gvr_reference", "value_tool")]
    plan = build_toy_plan(tmp_path, studies__toy__arms=arms)
    record_plan(plan, ScriptedEngines(reply=build_reply))
    explorer.build_explorer(plan.params, tmp_path, tmp_path / "site")
    page.goto((tmp_path / "site/index.html").as_uri())
    expect(page.locator("#grid a")).to_have_count(3 * 4 * 2)
    expect(page.locator("#grid th").nth(2)).to_contain_text("privileged")
    for result in ReplayedStudy.open(plan).outcomes[8:20:3]:
        trajectory, row = get_trajectory(result.choice), page.locator("#grid tr", has_text=result.problem.id)
        link = row.locator("td").nth(1 + plan.study.arms.index(result.arm)).locator("a").nth(result.seed)
        expect(link).to_have_text(f"{'✓' if result.accuracy else '✗'} {trajectory.status} {trajectory.review_codes}")
        link.click()
        expect(page.locator(".node.chosen")).to_contain_text(result.choice.chosen[0].keys[0])
        expect(page.locator(".node .role")).to_have_text([turn.role for turn, _ in result.dialogue])
        expect(page.locator(".node > .text").first).to_contain_text(MARKUP)


def test_reasoning_is_escaped_and_refusal_is_labelled(page, tmp_path):
    def build_reply(job):
        if job.request.index:
            return Generation("", "refused", None, (), Segment(job.request.key, 0))
        return Generation("It is 1.", "end", 0.0, (Segment("a", 5),), Segment(job.request.key, 3), reasoning=MARKUP)

    plan = build_toy_plan(tmp_path, studies__toy__arms=[{"strategy": "majority", "n": 2}])
    record_plan(plan, ScriptedEngines(reply=build_reply))
    explorer.build_explorer(plan.params, tmp_path, tmp_path / "site")
    page.goto((tmp_path / "site/index.html").as_uri())
    page.get_by_text("Reasoning", exact=True).click()
    expect(page.locator(".node details[open] .text")).to_have_text([MARKUP])
    expect(page.locator(".node > .text").first).to_have_text("It is 1.")
    expect(page.locator(".node").last).to_contain_text("refused by the endpoint")


@pytest.mark.parametrize("arm", ["beam(judge)@3", "best_of_n(judge)@4"])
def test_marks_persist_across_reloads_and_download_as_export_rows(page, project, results_by_id, arm):
    open_explorer(page, project, arm=arm)
    rows = list(iter_decisions("toy", results_by_id[arm, "p0", 0]))
    expect(page.locator(".node")).to_have_count(len(rows))
    expect(page.locator("#save")).to_be_disabled()
    for index, row in enumerate(rows):
        row["mark"] = ("good", "bad")[index % 2]
        page.locator(".node", has_text=row["call"]).get_by_role("button", name=row["mark"]).click()
    page.locator(".node", has_text=rows[0]["call"]).get_by_role("button", name=rows.pop(0)["mark"]).click()
    page.reload()
    expect(page.locator("[aria-pressed=true]")).to_have_count(len(rows))
    with page.expect_download() as download:
        page.click("#save")
    assert list(map(json.loads, download.value.path().read_text().splitlines())) == rows


def test_each_frontier_point_shows_its_tooltip_on_hover_or_tap(browser):
    paper = ROOT / "paper"
    _, *hints = json.loads((paper / "results/frontier.json").read_bytes())["hints"]["value"]
    for options in ({}, {"has_touch": True, "viewport": {"width": 390, "height": 800}}):
        page = browser.new_context(offline=True, **options).new_page()
        page.goto((paper / "paper.html").as_uri())
        expect(page.locator(".hint span:visible")).to_have_count(0)
        image = page.locator(".hinted img")
        image.evaluate("image => image.scrollIntoView()")
        box, point_to = image.bounding_box(), page.touchscreen.tap if options else page.mouse.move
        for left, top, detail in hints:
            x, y = (float(percentage.removesuffix("%")) / 100 for percentage in (left, top))
            point_to(box["x"] + x * box["width"], box["y"] + y * box["height"])
            expect(page.locator(".hint span:visible")).to_have_text([detail])
        page.context.close()
