import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evensky.errors import InputError
from evensky.io.campaigns import CampaignStore, described


@given(st.lists(st.text(max_size=300) | st.sampled_from(["a", "A", "../a", "a/b"]), unique=True, max_size=4))
def test_any_names_are_stored_apart_inside_the_folder(tmp_path_factory, names):
    store = CampaignStore(tmp_path_factory.mktemp("store"), {})
    for number, name in enumerate(names):
        store.save(name, "", {"number": np.array(number)})
    assert [store.load(name)["number"] for name in names] == list(range(len(names)))
    assert len({path.name.lower() for path in store.folder.glob("*.npz")}) == len(names)


def test_arrays_differ_by_value_shape_and_type():
    zeros = np.zeros(10_000)
    changed = zeros.copy()
    changed[5000] = 1e-300
    assert len({described(a) for a in (zeros, changed, zeros.reshape(2, -1), zeros.astype(np.int64))}) == 4
    assert described(zeros[::2]) == described(np.zeros(5000))


def test_a_newer_format_is_refused_and_a_pickle_is_never_loaded(tmp_path):
    store = CampaignStore(tmp_path, {})
    np.savez(store.path("pickled"), values=np.array([{}]), evensky_format=1)
    assert store.load("pickled") is None
    np.savez(store.path("newer"), evensky_format=2)
    with pytest.raises(InputError, match="Upgrade"):
        store.load("newer")
    (store.folder / "campaign.json").write_text(json.dumps({"evensky_format": 2, "fingerprint": {}}))
    with pytest.raises(InputError, match="Upgrade"):
        CampaignStore(tmp_path, {})
