"""Tests a metric's epsilons against the reports that the production encoders really make."""
