import re
import shutil
import threading
from contextlib import contextmanager
from http.client import HTTPConnection

import leaderboard
import ovt
from ovt import dag


@contextmanager
def serving(data):
    with ovt.Viewer(data) as viewer:
        threading.Thread(target=viewer.serve_forever, args=[0.01]).start()
        try:
            yield viewer
        finally:
            viewer.shutdown()


def get(viewer, path, **headers):
    connection = HTTPConnection(*viewer.server_address)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_the_viewer_filters_and_pages(labels, page):
    def shown():
        return [text.split()[0] for text in page.locator("h3").all_text_contents()]

    wanted = [
        pair.id
        for pair in ovt.Split(labels, "train")
        if pair.pattern == "fork" and any(change.type == "delete" for change in pair.changes)
    ]
    with serving(labels) as viewer:
        page.goto(viewer.url)
        page.select_option("[name=pattern]", "fork")
        page.select_option("[name=type]", "delete")
        with page.expect_navigation():
            page.get_by_role("button", name="Show").press("Enter")
        assert shown() == wanted[:12] and not page.locator("[rel=prev]").count()
        for link, pairs in (("next", wanted[12:24]), ("prev", wanted[:12])):
            with page.expect_navigation():
                page.locator(f"[rel={link}]").first.click()
            assert shown() == pairs


def test_pointing_at_a_change_lights_its_object_in_both_images(pictures, page, fits_a_phone):
    pair = next(own for own in ovt.Split(pictures, "train") if "move" in (change.type for change in own.changes))
    with serving(pictures) as viewer:
        page.goto(viewer.url + "?type=move")
        for at, change in enumerate(pair.changes):
            node = page.locator(".change").nth(at)
            node.focus() if at % 2 else node.hover()
            boxes = [
                own.box for scene in (pair.before, pair.after) for own in scene.objects if own.name == change.object
            ]
            corners = page.locator(".lit").evaluate_all("all => all.map(own => [own.getBBox().x, own.getBBox().y])")
            assert corners == [list(box[:2]) for box in boxes]
        assert fits_a_phone(page)
        assert (
            get(viewer, page.locator("image").nth(1).get_attribute("href"))[1]
            == (pictures / pair.after.image).read_bytes()
        )


def test_the_viewer_serves_nothing_else_and_shows_an_unfinished_dataset(labels, tmp_path, ovt_command):
    data = shutil.copytree(labels, tmp_path / "data")
    (data / "train/0001/labels.jsonl").unlink()
    with serving(data) as viewer:
        for path in ("/manifest.json", "/../manifest.json", "/?split=..", "/?start=-1", "/image?moment=id", "/image"):
            assert get(viewer, path)[0] == 404
        assert get(viewer, "/", Host="example.invalid")[0] == 403
        body = get(viewer, "/?start=995")[1].decode()
        assert body.count("<article") == 5 and "is unfinished" in body
        assert "cannot listen" in ovt_command("view", data, "--port", viewer.server_port, "--no-open").stderr


def test_a_quiz_is_answered_and_scored(pictures, page, ovt_command, fits_a_phone, tmp_path):
    path, pairs = tmp_path / "quiz.html", ovt.Split(pictures)[:6]
    assert "--first 6" in ovt_command("quiz", pictures, "--pairs", 6, "--out", path).stdout
    page.goto(path.as_uri())
    for number, pair in enumerate(pairs[:5]):
        for _ in range(len(pair.changes) + 1):
            page.press("#add", "Enter")
        forms = page.locator("fieldset")
        for at, change in enumerate(pair.changes, 1):
            for name, value in (
                ("type", change.type),
                ("object", change.object),
                ("from", change.source),
                ("to", change.target),
            ):
                if value != "none":
                    forms.nth(at).locator(f"[name={name}]").select_option(value)
        for first, later in enumerate(dag.descendants(len(pair.changes), pair.order)):  # implied ones too
            for second in (at for at in range(len(pair.changes)) if later >> at & 1):
                forms.nth(second + 1).get_by_label(f"Waits for change {first + 2}").press("Space")
        if not number:
            page.click("#save")
            assert "in pair 1, a change is not filled in" in page.text_content("#problem") and fits_a_phone(page)
        forms.first.get_by_role("button", name="Remove").click()
        page.click("#later")
    page.fill("#name", "P1")
    page.reload()
    with page.expect_download() as saving:
        page.click("#save")
    result = leaderboard.evaluate(saving.value.path(), pictures, first=6)
    assert max(pair.graph.layers for pair in pairs[:5]) > 2
    assert (result.method, result.counts["missing"], result.provenance) == ("P1", 1, {"supervision": "human"})
    assert result.metrics["scene_accuracy"] == 500 / 6


def test_a_quiz_holds_no_answers(pictures, labels, ovt_command, tmp_path):
    """Beside its pictures and fingerprint, it is the same for any pairs."""
    other, texts = tmp_path / "ovt", []
    ovt.render(ovt.Plan(recipe=ovt.Recipe(seed=12), pairs=10, engine="analytic"), other, quiet=True)
    for data in (pictures, other):
        ovt.write_quiz(data, tmp_path / "quiz.html", 2)
        texts.append(re.sub(r'base64,[^"]+|"[0-9a-f]{16}"', "", (tmp_path / "quiz.html").read_text()))
    assert texts[0] == texts[1]
    assert "labels only" in ovt_command("quiz", labels, "--out", tmp_path / "none.html").stderr
