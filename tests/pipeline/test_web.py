"""Scenes on a web server on loopback, which like Python's own sends only whole files."""

import base64
import os
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import distrec
from distrec.export.formats import export
from distrec.inputs import files, urls
from distrec.inputs.scenes.listing import list_scenes, read_scene
from distrec.report.page import write_report

pytest.importorskip("aiohttp")

SECRET = "hunter2"


@pytest.fixture
def web(sample, monkeypatch):
    web = SimpleNamespace(sent=[], hidden_header=None)

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            password = base64.b64decode(self.headers.get("Authorization", "")[6:]).decode()
            if SECRET not in self.path + password:
                return self.send_error(403)
            web.sent += [self.path] * (self.command == "GET")
            return super().send_head()

        def send_header(self, name, value):
            if name != web.hidden_header:
                super().send_header(name, value)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=sample.scenes)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        web.host = f"127.0.0.1:{server.server_port}"
        yield web
        server.shutdown()


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://me:p@ss@host/a.jpg", "https://host/a.jpg"),
        ("https://me:pa/ss@host:8080/a@2x.jpg", "https://host:8080/a@2x.jpg"),
        ("https://host:8080/a@2x.jpg", "https://host:8080/a@2x.jpg"),
        ("https://host/a.jpg?X-Amz-Credential=a/b&X-Amz-Date=1&X-Amz-Signature=f", "https://host/a.jpg"),
        ("https://host/a.jpg?AWSAccessKeyId=a&Signature=b&Expires=1", "https://host/a.jpg"),
        ("https://host/a.jpg?sv=1&sp=r&se=2&sr=b&sig=a%2B", "https://host/a.jpg"),
        ("https://host/picture?id=3&access_token=a&w=800", "https://host/picture?id=3&w=800"),
        ("s3://bucket/what?token=a.jpg", "s3://bucket/what?token=a.jpg"),
    ],
)
def test_the_public_part_of_a_url(url, expected):
    assert urls.public(url) == urls.public(expected) == expected


def test_a_long_value_of_unknown_meaning_is_hidden_and_still_tells_scenes_apart():
    first, second = (urls.public(f"https://host/picture?k={digit * 32}") for digit in "12")
    assert first != second and "1111" not in first
    assert urls.public(first) == first


def test_secrets_reach_no_file_and_no_message(sample, undisturbed, web, command, tmp_path, monkeypatch):
    def scenes(signature):
        signed = (f"http://{web.host}/{name}?Expires=1&Signature={signature}" for name in ("0002.jpg", "0003.jpg"))
        return [f"http://me:{SECRET}@{web.host}/0001.jpg", *signed]

    (sample.scenes / "0003.jpg").write_text("no picture")
    _, output, messages = command("run", sample.models, *scenes(f"{SECRET}/a"), *sample.command("--limit=3")[3:])
    assert "Found" in output and SECRET not in output + messages
    run = distrec.open_run(sample.out)
    assert [(record.ref.name, record.status) for record in run] == [
        ("0001.jpg", "done"),
        ("0002.jpg", "done"),
        ("0003.jpg", "failed"),
    ]
    assert run["0002.jpg"].findings.pose.tobytes() in [data for _, _, data in undisturbed[0]["0002.jpg"]]
    assert SECRET not in repr(list(run.entries()))
    with pytest.raises(distrec.DistrecError, match="netrc"):
        export(run, "yolo", sample.out / "yolo")
    (tmp_path / "netrc").write_text(f"machine 127.0.0.1 login me password {SECRET}")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    export(run, "yolo", sample.out / "yolo")
    export(run, "labelme", sample.out / "labelme", images=False)
    write_report(run)
    for path in sample.out.rglob("*"):
        assert SECRET not in path.name and not (path.is_file() and SECRET.encode() in path.read_bytes())
    assert replace(sample, scenes=scenes(f"{SECRET}/renewed")).run().summary.reused == 2

    status, _, messages = command(*sample.command(f"http://me:{SECRET}@{web.host}/absent.jpg?token={SECRET}"))
    assert status == 2 and "absent.jpg" in messages and SECRET not in messages


def test_each_scene_is_downloaded_once(sample, web):
    files._kept_download.cache_clear()
    replace(sample, scenes=[f"http://me:{SECRET}@{web.host}/000{number}.jpg" for number in (1, 2)]).run(workers=2)
    assert sorted(web.sent) == ["/0001.jpg", "/0002.jpg"]


@pytest.mark.parametrize("hidden_header", [None, "Last-Modified"])
def test_a_scene_that_changes_and_keeps_its_size_is_noticed_without_an_etag(sample, web, hidden_header):
    web.hidden_header = hidden_header
    path, url, seen = sample.scenes / "same.jpg", f"http://me:{SECRET}@{web.host}/same.jpg", []
    for number in (1, 2):
        shutil.copy(sample.scenes / f"000{number}.jpg", path)
        os.truncate(path, 500_000)
        os.utime(path, (number, number))
        (ref,) = list_scenes(url)
        seen.append((ref.fingerprint, read_scene(ref).tobytes()))
    assert all(old != new for old, new in zip(*seen, strict=True))
