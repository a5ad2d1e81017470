"""The replication of Rezaie et al. 2021 on eBOSS DR16 quasars, or on a simulated stand-in for them."""
