"""The CPU engine: each network trains in one compiled kernel, on a thread of its own."""
