"""Simulation, trade-off sweeps and the privacy audit."""
