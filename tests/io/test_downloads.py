import gzip
import hashlib
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from evensky.errors import InputError
from evensky.io.downloads import DownloadError, Downloads
from evensky.io.manifest import read_manifest

BODY = np.random.default_rng(0).bytes(400_000)
SHA256 = f"sha256:{hashlib.sha256(BODY).hexdigest()}"
PAGE = b"\n<!DOCTYPE html><html><body>Sign in</body></html>"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 400000\n"


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files`. Each request takes one step of `server.script`: a status, or bytes to cut at."""

    def do_GET(self):
        server, body = self.server, self.server.files.get(self.path[1:])
        step = server.script.pop(0) if server.script else {}
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.starts.append(start)
        if body is None or "status" in step or start >= len(body):
            return self.send_error(404 if body is None else step.get("status", 416))
        tag = f'"{hashlib.md5(body).hexdigest()}"'
        if not server.ranges or self.headers.get("If-Range", tag) != tag:
            start = 0
        self.send_response(206 if start else 200)
        for name, value in {"Content-Length": len(body) - start, "ETag": tag, **server.extra}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[start:][: step.get("cut")])

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.script, server.starts = {"a.bin": BODY}, [], []
        server.ranges, server.extra, server.address = True, {}, f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def closed_port():
    """The address of a port that is reserved here and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}/"


@pytest.fixture
def downloads(tmp_path):
    def make(*lines, **options):
        (tmp_path / "manifest.txt").write_text("\n".join(["format = 1", *lines]))
        return Downloads(
            read_manifest(tmp_path / "manifest.txt"), tmp_path / "data", **{"pause": 0, **options}
        )

    return make


def contents(folder):
    return [
        path.name for path in folder.rglob("*") if path.is_file() and path.suffix not in (".lock", ".json")
    ]


def test_a_cut_connection_resumes_for_as_long_as_it_makes_progress(server, downloads):
    server.script = [{"cut": 1 << 17}] * 3
    path = downloads(f"a.bin 400000 {SHA256} {server.address}", retries=0).fetch("a.bin")
    assert path.read_bytes() == BODY
    assert server.starts == [0, 1 << 17, 2 << 17, 3 << 17]


def test_a_later_run_continues_an_abandoned_download(server, downloads):
    server.script = [{"cut": 1 << 17}, {"cut": 0}, {"cut": 0}]
    store = downloads(f"a.bin 400000 {SHA256} {server.address}", retries=1)
    with pytest.raises(DownloadError, match="broke after 131,072 bytes"):
        store.fetch("a.bin")
    assert not store.path("a.bin").exists()
    assert store.fetch("a.bin").read_bytes() == BODY
    assert server.starts[-1] == 1 << 17


def test_a_server_that_ignores_ranges_starts_the_file_again(server, downloads):
    server.script, server.ranges = [{"cut": 1 << 17}], False
    assert downloads(f"a.bin 400000 {SHA256} {server.address}").fetch("a.bin").read_bytes() == BODY


@pytest.mark.parametrize(
    "new", [BODY[::-1], b"shorter than the part that arrived"], ids=["same size", "short"]
)
def test_halves_of_two_versions_are_never_joined(server, downloads, new):
    server.script = [{"cut": 1 << 17}, {"status": 503}]
    store = downloads(f"a.bin ~1 first-download {server.address}", retries=0)
    with pytest.raises(DownloadError, match="503"):
        store.fetch("a.bin")
    server.files["a.bin"] = new
    assert store.fetch("a.bin").read_bytes() == new


def test_a_busy_server_is_tried_again_and_a_missing_file_is_not(server, downloads):
    server.script = [{"status": 503}, {"status": 429}]
    store = downloads(f"{{a,b}}.bin 400000 {SHA256} {server.address}")
    assert store.fetch("a.bin").read_bytes() == BODY
    with pytest.raises(DownloadError, match=r"b\.bin: the server answered 404"):
        store.fetch("b.bin")
    assert len(server.starts) == 4


@pytest.mark.parametrize(
    ("name", "served", "rule", "cause"),
    [
        ("a.bin", BODY[::-1], f"400000 {SHA256}", f"its checksum is sha256:.*, not {SHA256}"),
        ("a.bin", BODY[:-1], f"400000 {SHA256}", "cut short, with 399,999 bytes"),
        ("a.bin", PAGE, f"400000 {SHA256}", "a web page"),
        ("a.bin", PAGE, "~1 first-download", "a web page"),
        ("a.bin", POINTER, f"400000 {SHA256}", "Git LFS pointer"),
        ("a.bin", POINTER, "~1 first-download", "Git LFS pointer"),
        ("a.fits.gz", gzip.compress(BODY)[:-9], "~1 first-download", "cut short"),
        ("a.fits", b"SIMPLE  = T".ljust(3000), "~1 first-download", "cut short"),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else "",
)
def test_a_wrong_file_is_refused_and_not_kept(server, downloads, name, served, rule, cause):
    server.files[name] = served
    store = downloads(f"{name} {rule} {server.address}")
    with pytest.raises(DownloadError, match=cause):
        store.fetch(name)
    assert contents(store.folder) == []


def test_a_login_page_does_not_cost_the_part_that_arrived(server, downloads):
    server.script = [{"cut": 1 << 17}, {"status": 403}]
    store = downloads(f"a.bin 400000 {SHA256} {server.address}")
    with pytest.raises(DownloadError, match="403"):
        store.fetch("a.bin")
    server.files["a.bin"], server.extra = PAGE * 4000, {"Content-Type": "text/html"}
    with pytest.raises(DownloadError, match="a web page"):
        store.fetch("a.bin")
    server.files["a.bin"], server.extra = BODY, {}
    assert store.fetch("a.bin").read_bytes() == BODY
    assert server.starts[-1] == 1 << 17


def test_a_gzip_file_served_as_an_encoding_stays_compressed(server, downloads):
    server.files["a.gz"], server.extra = gzip.compress(BODY), {"Content-Encoding": "gzip"}
    assert (
        gzip.decompress(downloads(f"a.gz ~1 first-download {server.address}").fetch("a.gz").read_bytes())
        == BODY
    )


def test_a_checksum_list_and_a_git_blob_id_stand_in_for_a_checksum(server, downloads):
    server.files |= {"b.bin": BODY[1:], "c.bin": BODY, "hello": b"hello\n"}
    server.files["sums"] = "".join(f"{hashlib.sha1(BODY).hexdigest()}  ./{n}.bin\n" for n in "ab").encode()
    store = downloads(
        f"sums ~1 first-download {server.address}",
        f"{{a,b,c}}.bin ~1 listed:sums {server.address}",
        f"hello 6 git:ce013625030ba8dba906f756967f9e9ca394464a {server.address}",  # From git hash-object.
    )
    assert store.fetch("a.bin").read_bytes() == BODY
    assert store.fetch("hello").exists()
    with pytest.raises(DownloadError, match="its checksum is sha1"):
        store.fetch("b.bin")
    with pytest.raises(DownloadError, match=r"has no checksum for c\.bin"):
        store.fetch("c.bin")


def test_a_borrowed_file_is_dropped_and_held_to_its_first_checksum(server, downloads):
    store = downloads(f"mocks/a.bin ~1 first-download {server.address}")
    with store.borrowed("mocks/a.bin") as path:
        assert path.read_bytes() == BODY
    assert contents(store.folder) == []
    server.files["a.bin"] = BODY[::-1]
    with pytest.raises(DownloadError, match="To accept a new version"), store.borrowed("mocks/a.bin"):
        pass


def test_borrowing_deletes_neither_a_kept_file_nor_the_mirrors(server, downloads, tmp_path):
    (tmp_path / "b.bin").write_bytes(BODY)
    store = downloads(f"{{a,b}}.bin 400000 {SHA256} {server.address}", mirror=str(tmp_path))
    kept = store.fetch("a.bin")
    with store.borrowed("a.bin"), store.borrowed("b.bin"):
        pass
    assert kept.exists() and (tmp_path / "b.bin").exists()


def test_the_next_address_is_used_when_one_fails(server, closed_port, downloads, tmp_path):
    (tmp_path / "a.bin").write_bytes(POINTER)
    store = downloads(f"a.bin 400000 {SHA256} {closed_port} {server.address}", mirror=str(tmp_path))
    assert store.fetch("a.bin").read_bytes() == BODY


def test_a_mirror_or_a_full_folder_needs_no_server(closed_port, downloads, tmp_path):
    (tmp_path / "mirror/sky").mkdir(parents=True)
    (tmp_path / "mirror/sky/a.bin").write_bytes(BODY)
    line = f"sky/{{a,b}}.bin 400000 {SHA256} {closed_port}"
    path = downloads(line, mirror=str(tmp_path / "mirror")).fetch("sky/a.bin")
    path.with_name("b.bin").write_bytes(BODY)  # Put there by hand.
    assert [path.read_bytes() for path in downloads(line).fetch_matching(["*.bin"])] == [BODY, BODY]


def test_a_kept_file_that_changed_is_refused_and_left_alone(server, downloads):
    store = downloads(f"a.bin 400000 {SHA256} {server.address}")
    store.fetch("a.bin").write_bytes(b"edited")
    with pytest.raises(DownloadError, match="Delete it"):
        store.fetch("a.bin")
    assert store.path("a.bin").read_bytes() == b"edited"


def test_parallel_jobs_download_once(server, downloads):
    store = downloads(f"a.bin 400000 {SHA256} {server.address}")
    with ThreadPoolExecutor(4) as pool:
        assert all(path.read_bytes() == BODY for path in pool.map(store.fetch, ["a.bin"] * 4))
    assert server.starts == [0]


def test_no_network_stops_at_once_and_names_the_file_and_the_demo(
    closed_port, evensky, tmp_path, monkeypatch
):
    pauses, name = [], "eBOSS_QSO_clustering_data-NGC-vDR16.fits"
    monkeypatch.setattr(time, "sleep", pauses.append)
    manifest = Path(__file__).parents[2] / "data_manifest.txt"
    outcome = evensky("download", manifest, name, "--out", tmp_path, "--mirror", closed_port)
    assert outcome.status == 2 and name in outcome.err and "make demo" in outcome.err
    assert pauses == [] and contents(tmp_path) == []


def test_a_mistyped_mirror_is_an_error_not_a_download(server, downloads, tmp_path):
    with pytest.raises(InputError, match="neither a folder nor"):
        downloads(f"a.bin 400000 {SHA256} {server.address}", mirror=str(tmp_path / "typo")).fetch("a.bin")
