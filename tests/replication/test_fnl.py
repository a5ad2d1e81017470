from types import SimpleNamespace

import numpy as np
import pytest

from evensky.mocks.overcorrection_monopole import SeenModel
from evensky.replication.config import read_config
from evensky.replication.stages import fnl
from evensky.theory.linear import PLANCK2018, linear_power

NOISE = 5e4


def test_the_correction_finds_the_f_nl_that_the_network_hid(monkeypatch, request):
    edges = 0.002 * (np.arange(20)[:, None] + np.array([0.5, 1.5]))
    k, window = edges.mean(axis=1), np.eye(20)[:, None] * np.array([1, 0, 0])[:, None]
    seen = SeenModel(window, k, np.ones(20), 1.5, linear_power(PLANCK2018))
    null, true = (seen.total(seen.multipoles(2.3, f_nl), NOISE) for f_nl in (0, 60))
    mocks = null * (1 + np.random.default_rng(0).normal(0, 0.01, (300, 20)))
    kept = 1 - 0.3 * (k[0] / k) ** 2
    view = {name: getattr(seen, name) for name in ("window", "model_k", "noise_kept", "redshift")}
    view |= {"edges": edges, "noise": (NOISE, 0.0), "global": np.zeros(20)}
    stages = {
        "models": {f"view/{name}": values for name, values in view.items()},
        "spectra": {"monopole": kept * true - NOISE},
        "fnl": {},
    }
    results = SimpleNamespace(
        config=read_config(request.config.rootpath / "configs" / "dr16.toml"),
        read=lambda kind, *_: stages[kind],
        mock_values=lambda *_: mocks - NOISE,
        paired_monopoles=lambda *_: (mocks - NOISE, kept * mocks - NOISE),
    )
    monkeypatch.setattr(fnl, "Results", lambda *_: results)
    monkeypatch.setattr(fnl, "FITTED", ("network",))
    monkeypatch.setattr(fnl, "P_VALUES", ("1",))
    job = SimpleNamespace(workflow=None, available=None, write=lambda arrays, _: stages["fnl"].update(arrays))
    fnl.store_posteriors("NGC", job)
    assert fnl.posterior(results, ["NGC"], "corrected", "1").median == pytest.approx(60, abs=1)
    assert fnl.posterior(results, ["NGC"], "network", "1").median < 50
