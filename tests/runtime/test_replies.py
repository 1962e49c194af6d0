import json

from tests.runtime.launching import launch, script


def test_the_replies_that_are_kept_are_bounded_and_hold_no_credentials(tmp_path):
    source = """
        import json, httpx
        from crashlab.runtime import replies, traffic

        sizes = [10] * 100 + [3 * 2**20] * 5
        traffic.answer_with(lambda _: traffic.Answer(200, pieces=[b"x" * sizes.pop(0)]))
        with httpx.Client(trust_env=False, verify=False, headers={"Authorization": "secret"}) as client:
            for requests in (100, 5):
                for _ in range(requests):
                    client.post("http://127.0.0.1/", content=b"y" * 100_000)
                kept = [each.exchange for each in replies.Log.recent]
                held = sum(each.kept_bytes for each in kept), max(len(each.request_body) for each in kept)
                print(json.dumps([len(kept), *held, any(each.request_headers for each in kept)]))
    """
    result, _ = launch(tmp_path, script(tmp_path, source))
    assert list(map(json.loads, result.stdout.splitlines())) == [
        [64, 640, 32 * 2**10, False],
        [2, 4 * 2**20, 32 * 2**10, False],
    ]


def test_a_request_is_asked_for_by_the_lines_that_led_to_it_across_tasks_and_threads(tmp_path):
    source = """
        import asyncio, urllib.request
        from crashlab.runtime import replies, traffic

        traffic.answer_with(lambda _: traffic.Answer(200))
        async def fetch(): await asyncio.to_thread(urllib.request.urlopen, "http://127.0.0.1/")
        async def main(): await asyncio.create_task(fetch())
        def start(): asyncio.run(main())
        start()
        print(*(code.co_name for code, _, _ in replies.Log.recent[-1].askers))
    """
    result, _ = launch(tmp_path, script(tmp_path, source))
    assert result.stdout.split() == ["fetch", "main", "start", "<module>"]
