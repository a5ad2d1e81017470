"""A simulated look-alike of eBOSS DR16: `simulate` writes its files, and `simulated_cap` gives the truth."""

from evensky.replication.simulator.archive import simulate, simulate_mocks, simulate_survey
from evensky.replication.simulator.survey import SimulatedCap, simulated_cap

__all__ = ["SimulatedCap", "simulate", "simulate_mocks", "simulate_survey", "simulated_cap"]
