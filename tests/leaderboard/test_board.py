import csv
import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import leaderboard
import ovt
import vg_tools
from leaderboard.scene_graphs import Evaluator
from sgbase.errors import UserError

HOSTILE = [
    "<img src=x onerror=alert(1)>",
    '=HYPERLINK("x")',
    r"[a] \input{x} 5% & $_#^~",
    "../../up",
    "\x1b[2J-1",
    "模型",
]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("SGBENCH_DATA", raising=False)
    monkeypatch.chdir(tmp_path)


def edit(path, change):
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt") as file:
        contents = json.load(file)
    change(contents)
    with opener(path, "wt") as file:
        json.dump(contents, file)


def states(*data):
    return [verdict.state for verdict in leaderboard.verify("board", data)]


def test_an_entry_scores_as_evaluate_does_and_verifies_with_no_data_or_extras(answer, labels, sgbench):
    path = answer("My model v2")
    assert sgbench("submit", path, "--data", labels, "--supervision", "Zero-Shot").exit_code == 0
    ((entry,),) = (table.entries for table in leaderboard.board_tables())
    direct = leaderboard.evaluate(path, labels, intervals=True)
    assert (entry.folder.name, entry.supervision) == ("my-model-v2", "zero-shot")
    assert (entry.result.metrics, entry.result.intervals) == (direct.metrics, direct.intervals)
    blocked = "import sys; sys.modules.update(dict.fromkeys(['numba', 'torch', 'filelock', 'scipy', 'pyarrow']))"
    for command in (["verify"], ["board", "--out", "site"]):
        subprocess.run(
            [sys.executable, "-c", f"{blocked}; from leaderboard.cli import main; main()", *command], check=True
        )


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (
            "*/result.json",
            lambda own: own["metrics"].update(move_accuracy=99.0),
            "metrics.move_accuracy is recorded as",
        ),
        ("*/result.json", lambda own: own["intervals"]["scene_accuracy"].reverse(), "intervals.scene_accuracy[0]"),
        ("*/result.json", lambda own: own["breakdowns"]["pattern"].pop("fork"), "breakdowns.pattern.fork"),
        ("*/result.json", lambda own: own["data"].update(preset="v1"), "data.preset"),
        ("*/result.json", lambda own: own["provenance"].update(supervision="zero-shot"), "provenance.supervision"),
        ("*/result.json", lambda own: own["protocol"].update(version=0), "protocol.version"),
        ("*/result.json", lambda own: own.pop("intervals"), "lacks figures"),
        ("*/result.json", lambda own: own.update(format=2), "format 2"),
        ("*/predictions.json.gz", lambda own: own["scenes"].pop(), "counts.missing"),
        ("truth-*", lambda own: own["answers"][0]["changes"][0].update(object="ground"), "fingerprint is recorded as"),
        ("truth-*", lambda own: own["answers"][0].update(order=[[0, 9]]), "not there"),
        ("truth-*", None, "No such file"),
        ("*/predictions.json.gz", None, "No such file"),
    ],
)
def test_verify_fails_on_any_difference(file, change, message, answer, labels, sgbench):
    (path,) = leaderboard.submit(answer(supervision="graph"), labels).folder.parent.glob(file)
    edit(path, change) if change else path.unlink()
    run = sgbench("verify")
    assert run.exit_code == 1 and message in run.stdout and "1 failed" in run.stderr


def test_real_data_is_not_copied_and_is_unchecked_where_absent(golden, saved, mini_folder, shared_data, sgbench):
    entry = leaderboard.submit(saved(golden("sgdet")), mini_folder, first=60, method="a")
    leaderboard.submit(shared_data / "golden/eval_results.pytorch", mini_folder, first=20, method="b")
    assert {path.name for path in Path("board").rglob("*.*")} == {"predictions.json.gz", "result.json"}
    assert states() == states(shared_data / "vrd") == ["unchecked"] * 2
    assert (sgbench("verify").exit_code, sgbench("verify", "--strict").exit_code) == (0, 1)
    assert states(mini_folder) == ["verified"] * 2
    shutil.copytree(mini_folder, f"data/{entry.result.data['name']}")
    edit(entry.folder / "result.json", lambda own: own["metrics"].update({"R@20": own["metrics"]["R@20"] + 1e-6}))
    assert states() == ["failed", "verified"]


def test_the_board_keeps_the_truth_of_an_exported_set(pictures, tmp_path):
    data = vg_tools.load(ovt.export_coco(pictures, tmp_path / "coco"))
    evaluator = Evaluator(data, "predcls")
    for graph in data.split("test"):
        evaluator.add(graph.id, relations=[(*row, 1) for row in graph.relations[1:]])
    evaluator.write("preds.json", "nearly")
    entry = leaderboard.submit("preds.json", tmp_path / "coco")
    shutil.rmtree(tmp_path / "coco")
    assert entry.result.pictures.engine == "analytic" and states() == ["verified"]
    shutil.rmtree(next(entry.folder.parent.glob("truth-*")))
    assert states() == ["failed"]


def test_a_repeated_name_replaces_nothing(answer, labels, sgbench):
    path = answer()
    entry = leaderboard.submit(path, labels)
    assert leaderboard.submit(path, labels) == entry
    assert "holds other predictions" in sgbench("submit", answer("Mine!", 3), "--data", labels).stderr
    assert sorted(own.name for own in entry.folder.parent.iterdir())[:-1] == ["mine"] and states() == ["verified"]
    for name in ("../up", "truth-1", "A", ".hidden"):
        assert "--name takes" in sgbench("submit", path, "--data", labels, "--name", name).stderr
    assert "--method" in sgbench("submit", answer(None), "--data", labels).stderr


def test_submissions_at_once_lose_nothing(answer, labels):
    paths = [answer("same", 1), answer("same", 2), answer("other")]
    runs = [subprocess.Popen([sys.executable, "-m", "leaderboard", "submit", own, "--data", labels]) for own in paths]
    codes = [run.wait() for run in runs]
    assert sorted(codes[:2]) == [0, 1] and codes[2] == 0 and states() == ["verified"] * 2
    (kept,) = (own for own in leaderboard.board_tables()[0].entries if own.method == "same")
    assert kept.result.metrics == leaderboard.evaluate(paths[codes.index(0)], labels).metrics


def test_only_like_entries_are_ranked_together(answer, labels, pictures):
    for name, right, kind in (("a", 1, "graph"), ("b", 3, "graph"), ("c", 3, "graph"), ("d", 4, "scene"), ("e", 0, 5)):
        leaderboard.submit(answer(name, right, supervision=kind), labels)
    leaderboard.submit(answer("start"), labels, first=100)
    leaderboard.submit(answer("drawn", data=pictures), pictures)
    ovt.render(ovt.Plan(recipe=ovt.Recipe(seed=11), pairs=50, labels_only=True), "bare", quiet=True)
    leaderboard.submit(answer("drawn, and scored on labels", data=pictures), "bare")
    leaderboard.submit(answer("unknown images", data="bare"), "bare")
    found = [
        [[(rank, own.method) for rank, own in section] for section in table.sections.values()]
        for table in leaderboard.board_tables()
    ]
    assert sorted(found) == [
        [[(1, "b"), (1, "c"), (3, "a")], [(1, "d")], [(1, "e")]],
        [[(1, "drawn"), (1, "drawn, and scored on labels")]],
        [[(1, "start")]],
        [[(1, "unknown images")]],
    ]
    assert set(states()) == {"verified"}


def test_names_stay_text(answer, labels, sgbench, page, tmp_path):
    for name in HOSTILE:
        leaderboard.submit(answer(name, compute=name), labels)
    command = [sys.executable, "-m", "leaderboard", "board"]
    assert rb"\u6a21" in subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert "\x1b" not in sgbench("board", "--out", "site").stdout
    assert {own.name for own in tmp_path.iterdir()} == {"board", "site"}
    (table,) = Path("site/tables").glob("ovt-*.csv")
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    expected = {*HOSTILE[:1], "'" + HOSTILE[1], *HOSTILE[2:4], "[2J-1", "模型"}
    assert {row["method"] for row in rows} == {row["training"] for row in rows} == expected
    escaped = r"{[}a{]} \textbackslash{}input\{x\} 5\% \& \$\_\#\textasciicircum{}\textasciitilde{} & "
    assert escaped in table.with_suffix(".tex").read_text()
    page.goto((tmp_path / "site/index.html").as_uri())
    assert set(page.locator(".method").all_text_contents()) == set(HOSTILE) and not page.locator("img").count()
    page.get_by_role("link", name=HOSTILE[0]).click()
    assert page.title() == page.text_content("h1") == HOSTILE[0] and not page.locator("img").count()


def test_a_build_removes_its_own_old_pages_and_nothing_else(answer, labels):
    entries = [leaderboard.submit(answer(name), labels) for name in "ab"]
    Path("mine").mkdir()
    Path("mine/index.html").write_text("mine")
    with pytest.raises(UserError, match="would be lost"):
        leaderboard.build_site("board", "mine")
    leaderboard.build_site()
    Path("site/tables/mine.csv").write_text("mine")
    shutil.rmtree(entries[0].folder)
    leaderboard.build_site()
    assert [own.name for own in Path("site/entries").glob("*/*")] == ["b.html"] and Path(
        "site/tables/mine.csv"
    ).exists()


def test_the_site_sorts_by_mouse_and_keyboard(answer, labels, golden, saved, mini, page, fits_a_phone):
    for name, right, seconds in (("a", 1, 7200), ("b", 3, None), ("c", 2, 900)):
        compute = seconds and [{"device": "abacus", "seconds": seconds}]
        leaderboard.submit(answer(name, right, supervision="graph", compute=compute), labels)
    leaderboard.submit(answer("z", 4, supervision="scene"), labels)
    leaderboard.submit(saved(golden("predcls")), mini, first=60, method="graphs")
    page.goto(leaderboard.build_site().resolve().as_uri())
    table = page.locator("table").first

    def order():
        return "".join(table.locator(".method").all_text_contents())

    assert order() == "bcaz" and "2.0 h on abacus" in table.text_content()
    table.get_by_role("button", name="Training").click()
    assert order() == "cabz"
    page.keyboard.press("Enter")
    assert order() == "acbz" and table.locator("[aria-sort=descending]").text_content() == "Training"
    table.get_by_role("button", name="Rank").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert order() == "abcz"
    assert page.locator("svg.plot").count() == 4 and "not recomputed" in page.text_content("#published-ovt")
    links = page.locator("a:not([href^='#'])").evaluate_all("links => links.map(own => own.getAttribute('href'))")
    assert len(links) == 17 and all(Path("site", own).is_file() for own in links) and fits_a_phone(page)
    page.get_by_role("link", name="graphs").click()
    assert "Recall per predicate" in page.content() and fits_a_phone(page)
