"""CPU time to write a simulated archive, and to read it as the replication does.

python benchmarks/simulator.py [CONFIG]    (by default configs/demo.toml; files go to a temporary folder)
"""

import sys
import tempfile
import time
from pathlib import Path

from evensky.replication.config import read_config
from evensky.replication.inputs import CAPS, Inputs
from evensky.replication.simulator import simulate_mocks, simulate_survey


def main():
    config = read_config(sys.argv[1] if len(sys.argv) > 1 else "configs/demo.toml")
    with tempfile.TemporaryDirectory() as folder:
        config = config.model_copy(update={"work": Path(folder)})
        inputs, numbers = Inputs(config), range(1, config.mocks.null + 1)
        steps = {
            "write the survey": lambda: simulate_survey(config),
            "write the mocks": lambda: [simulate_mocks(config, cap) for cap in CAPS],
            "make the templates": lambda: [inputs.make_templates(cap) for cap in CAPS],
            "read the catalogues": lambda: [len(inputs.full(cap).data) for cap in CAPS],
            "check and read the null mocks": lambda: [
                len(inputs.mock("null", cap, number).data) for cap in CAPS for number in numbers
            ],
        }
        for name, step in steps.items():
            start = time.process_time()
            step()
            print(f"{name:32}{time.process_time() - start:6.1f} CPU s", flush=True)
        size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
        print(f"{size / 1e9:.2f} GB on disk")


if __name__ == "__main__":
    main()
