from contextlib import closing
from email.utils import formatdate

import pytest

from crashlab.model import InputError
from crashlab.readers.github import GitHub, GitHubError, RateLimited
from tests.outside.github import DROP, REPOSITORY, TOKEN, github_stand_in


@pytest.fixture
def client(github, sleepless):
    github.open_issue("text")
    with closing(GitHub(github.url, TOKEN, clock=sleepless.clock)) as client:
        yield client


@pytest.mark.parametrize("status", [403, 429])
def test_waits_as_long_as_retry_after_says(github, client, sleepless, status):
    github.fail("GET", "/issues/1", status, {"Retry-After": 17})
    assert client.issue(REPOSITORY, 1).body == "text"
    assert sleepless.pauses == [17]


def test_retry_after_may_be_a_date(github, client, sleepless):
    github.fail("GET", "/issues/1", 429, {"Retry-After": formatdate(sleepless.time + 80, usegmt=True)})
    client.issue(REPOSITORY, 1)
    assert 20 < sleepless.pauses[0] <= 80


def test_waits_for_the_reset_once_the_allowance_is_spent(github, client, sleepless):
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(sleepless.time) + 80}
    github.fail("GET", "/comments", 200, spent, reply=[])
    client.comments(REPOSITORY, 1)
    assert sleepless.pauses == []
    client.issue(REPOSITORY, 1)
    assert 20 < sleepless.pauses[0] <= 81


def test_waits_a_minute_for_a_secondary_limit_without_headers(github, client, sleepless):
    github.fail("GET", "/issues/1", 403, reply={"message": "You have exceeded a secondary rate limit."})
    client.issue(REPOSITORY, 1)
    assert sleepless.pauses == [60]


def test_a_long_limit_is_an_error_and_nothing_is_sent_until_it_ends(github, client):
    github.fail("GET", "/issues/1", 403, {"Retry-After": 3000})
    for _ in range(2):
        with pytest.raises(RateLimited, match="3000 s"):
            client.issue(REPOSITORY, 1)
    assert len(github.exchanges) == 1


def test_a_plain_403_is_not_retried(github, client):
    github.fail("GET", "/issues/1", 403)
    with pytest.raises(GitHubError, match="403"):
        client.issue(REPOSITORY, 1)
    assert len(github.exchanges) == 1


@pytest.mark.parametrize("status", [500, 502, 503, DROP])
def test_reads_are_retried_with_growing_pauses(github, client, sleepless, status):
    github.fail("GET", "/issues/1", status, times=3)
    assert client.issue(REPOSITORY, 1).number == 1
    assert sleepless.pauses == [1, 2, 4]
    github.fail("GET", "/issues/1", status, times=4)
    with pytest.raises(GitHubError) as raised:
        client.issue(REPOSITORY, 1)
    assert raised.value.is_outage


def test_a_post_that_may_have_landed_is_not_repeated(github, client):
    github.fail("POST", "/comments", 502, carried_out=True)
    with pytest.raises(GitHubError):
        client.post_comment(REPOSITORY, 1, "hello")
    assert len(github.comments(1)) == 1


def test_writes_are_a_second_apart(client, sleepless):
    comment = client.post_comment(REPOSITORY, 1, "one")
    client.edit_comment(REPOSITORY, comment.id, "two")
    assert sleepless.pauses == [1]


def test_an_unchanged_list_is_a_304(github, client):
    etag = client.issues(REPOSITORY).etag
    assert client.issues(REPOSITORY, etag=etag) is None
    assert github.exchanges[-1].status == 304


def test_pages_are_followed_past_an_empty_one(github, client):
    github.page_size = 2
    for _ in range(4):
        github.open_issue("more")
    start = f"{github.url}/repos/{REPOSITORY}/issues?page=1"
    github.fail("GET", "/issues", 200, {"Link": f'<{start}>; rel="next"'}, reply=[])
    assert [issue.number for issue in client.issues(REPOSITORY).issues] == [1, 2, 3, 4, 5]


def test_links_and_redirects_never_lead_to_another_host(github, client):
    with github_stand_in() as other:
        path = f"{other.url}/repos/{REPOSITORY}/issues"
        github.fail("GET", "/issues", 200, {"Link": f'<{path}?page=1>; rel="next"'}, reply=[])
        assert len(client.issues(REPOSITORY).issues) == 1
        github.fail("GET", "/issues/1", 301, {"Location": f"{path}/1"})
        with pytest.raises(GitHubError, match="another address"):
            client.issue(REPOSITORY, 1)
    assert other.exchanges == []


def test_circles_of_links_and_redirects_end(github, client):
    here = f"{github.url}/repos/{REPOSITORY}/issues"
    github.fail("GET", "/issues", 200, {"Link": f'<{here}?page=2>; rel="next"'}, reply=[], times=9)
    assert client.issues(REPOSITORY).issues == []
    github.fail("GET", "/issues/1", 301, {"Location": f"{here}/1"}, times=9)
    with pytest.raises(GitHubError, match="circle"):
        client.issue(REPOSITORY, 1)


def test_a_reply_of_another_shape_is_explained(github, client):
    github.fail("GET", "/issues/1", 200, reply="<html>Sign in</html>")
    with pytest.raises(InputError, match="GITHUB_API_URL"):
        client.issue(REPOSITORY, 1)


@pytest.mark.parametrize(
    ("url", "token"), [("ghe.example", ""), ("http://host:port", ""), ("http://127.0.0.1", "é\n")]
)
def test_unusable_settings_are_explained(url, token):
    with pytest.raises(InputError, match="GITHUB_"):
        GitHub(url, token)


@pytest.mark.parametrize(
    ("configured", "web", "api", "has_token"),
    [
        ("", "https://github.com", "https://api.github.com", True),
        ("", "https://www.github.com", "https://api.github.com", True),
        ("", "https://ghe.example", "https://ghe.example/api/v3", False),
        ("", "https://github.com.example", "https://github.com.example/api/v3", False),
        ("https://ghe.example/api/v3", "https://ghe.example", "https://ghe.example/api/v3", True),
        ("https://ghe.example/api/v3", "https://github.com", "https://api.github.com", False),
        ("https://api.acme.ghe.com", "https://acme.ghe.com", "https://api.acme.ghe.com", True),
        ("", "https://acme.ghe.com", "https://api.acme.ghe.com", False),
    ],
)
def test_only_the_configured_host_gets_the_token(monkeypatch, configured, web, api, has_token):
    """Only builds clients: no request is sent."""
    monkeypatch.setenv("GITHUB_API_URL", configured)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    with closing(GitHub.from_environment(web)) as client:
        assert (client.api_url, client.has_token) == (api, has_token)


@pytest.mark.parametrize(
    ("status", "reply"),
    [
        (403, {"message": "You have triggered an abuse detection mechanism."}),
        (422, {"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]}),
    ],
)
def test_other_wordings_of_a_secondary_limit_are_waited_out(github, client, sleepless, status, reply):
    github.fail("POST", "/comments", status, reply=reply)
    client.post_comment(REPOSITORY, 1, "hello")
    assert (sleepless.pauses, len(github.comments(1))) == ([60], 1)


@pytest.mark.parametrize(
    "error", [{"code": "custom", "message": "too long"}, {"code": "too long"}, "too long"]
)
def test_a_failed_validation_gives_its_reason(github, client, error):
    github.fail("POST", "/comments", 422, reply={"message": "Validation Failed", "errors": [error]})
    with pytest.raises(GitHubError, match="Validation Failed: too long") as raised:
        client.post_comment(REPOSITORY, 1, "hello")
    assert "GITHUB_API_URL" not in raised.value.next_step


def test_a_read_follows_see_other(github, client):
    github.fail("GET", "/issues/9", 303, {"Location": f"{github.url}/repos/{REPOSITORY}/issues/1"})
    assert client.issue(REPOSITORY, 9).number == 1
