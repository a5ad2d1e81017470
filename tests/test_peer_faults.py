import re
from pathlib import Path


def test_every_listed_test_exists(peer_faults):
    source = "".join(path.read_text() for path in Path(__file__).parent.rglob("test_*.py"))
    listed = {name for tests in peer_faults.values() for name in tests}
    assert listed - set(re.findall(r"^def (test_\w+)", source, re.MULTILINE)) == set()
