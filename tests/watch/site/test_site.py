import json
from xml.etree import ElementTree

import pytest

import crashlab
from crashlab.model import InputError
from crashlab.watch.site import IssueReport, Site
from tests.outside.feeds import traceback
from tests.outside.web import serving_folder
from tests.support import case

KNOWN = (case("thread-pool-drops-context") / "crash.txt").read_text()
RULE = case("thread-pool-drops-context").parent.name
MARKUP = "<script>document.title='run'</script><img src=x> \x1b & ]]> " + "w" * 150
ATOM = "{http://www.w3.org/2005/Atom}"


def report(number, text=KNOWN, title="It crashes", repository="acme/agent"):
    url = f"https://github.example/{repository}/issues/{number}"
    return IssueReport(repository, number, title, url, True, tuple(crashlab.diagnose(text).diagnoses), (url,))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def publish(folder):
    """Publishes, and returns the names of the files that were written."""

    def inodes():
        return {path.relative_to(folder).as_posix(): path.stat().st_ino for path in folder.rglob("*.*")}

    def publish(*reports, url="https://reports.example"):
        before = inodes()
        Site(str(folder), url).publish(reports, lambda repository, number: False)
        return {name for name, inode in inodes().items() if before.get(name) != inode}

    return publish


def test_only_what_changed_is_written(publish, folder):
    first, unrelated = report(1), report(2, traceback())
    publish(first)
    assert publish(first) == set()
    assert publish(first, unrelated) == {
        *("reports/acme/agent/2.html", "reports/acme/agent/2.json"),
        *("index.html", "index.json", "unexplained.html", "atom.xml"),
    }
    (folder / "reports/acme/agent/1.html").unlink()
    assert publish(first, unrelated) == {"reports/acme/agent/1.html"}


def test_the_json_beside_a_report_is_the_usual_report(publish, folder):
    publish(report(1))
    document = json.loads((folder / "reports/acme/agent/1.json").read_text())
    assert document["schema"] == 1
    assert document["diagnoses"][0]["findings"][0]["rule"] == RULE
    assert document["issue"]["url"].endswith("/acme/agent/issues/1")


def test_watchers_of_different_repositories_can_share_a_site(publish, folder):
    publish(report(1))
    publish(report(7, repository="acme/other"))
    listed = (folder / f"causes/{RULE}.html").read_text()
    assert "acme/agent#1" in listed
    assert "acme/other#7" in listed


def test_the_feed_is_sound_atom_whose_ids_outlast_edits(publish, folder):
    def entry():
        [found] = ElementTree.parse(folder / "atom.xml").findall(f"{ATOM}entry")
        return found

    publish(report(1))
    identifier = entry().findtext(f"{ATOM}id")
    publish(report(1, title=MARKUP))
    assert entry().findtext(f"{ATOM}id") == identifier
    assert "<script>" in entry().findtext(f"{ATOM}title")
    assert entry().find(f"{ATOM}link").get("href") == "https://reports.example/reports/acme/agent/1.html"
    assert "Cause (likely)" in entry().findtext(f"{ATOM}summary")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("index.html", "<h1>Our documentation</h1>", "did not write"),
        ("index.json", '{"name": "ours"}', "not that of a crashlab site"),
        ("index.json", '{"version": 2}', "newer crashlab"),
    ],
)
def test_files_that_are_not_ours_are_never_overwritten(publish, folder, name, content, reason):
    folder.mkdir()
    (folder / name).write_text(content)
    with pytest.raises(InputError, match=reason):
        publish(report(1))
    assert [path.read_text() for path in folder.iterdir()] == [content]


def test_a_site_without_its_index_is_built_again(publish, folder):
    publish(report(1))
    (folder / "index.json").unlink()
    assert "index.json" in publish(report(1))


def test_a_withdrawn_report_is_removed_even_if_the_index_never_listed_it(publish, folder):
    publish(report(1), report(2))
    (folder / "index.json").unlink()
    Site(str(folder)).publish([], lambda repository, number: number == 1)
    assert {path.name for path in folder.glob("reports/*/*/*")} == {"2.html", "2.json"}


def test_in_a_browser(publish, folder, browser):
    rare, frequent = traceback(f"RareError: {MARKUP}"), traceback("FrequentError: again")
    publish(report(1), report(2, title=MARKUP), report(3, rare), report(4, frequent), report(5, frequent))
    page = browser.new_page(viewport={"width": 375, "height": 700})
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    # Below a path, as a project's site is on GitHub Pages.
    with serving_folder(folder.parent) as url:
        page.goto(f"{url}/site/index.html")
        page.click("#causes a")
        page.click("a:text('acme/agent#1')")
        page.wait_for_selector("article.crashlab")
        page.click("text=acme/agent#2")
        page.wait_for_url("**/2.html")
        assert "<script>" in page.title()
        page.click("nav >> text=Unexplained")
        page.wait_for_url("**/unexplained.html")
        assert [text[:9] for text in page.locator("h2").all_inner_texts()] == ["FrequentE", "RareError"]
        for path in folder.rglob("*.html"):
            page.goto(f"{url}/site/{path.relative_to(folder)}")
            assert page.locator("script, img").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
            for link in page.eval_on_selector_all("a", "links => links.map(link => link.href)"):
                if link.startswith(url):
                    assert (folder.parent / link.removeprefix(f"{url}/").partition("#")[0]).is_file()
    assert complaints == []
