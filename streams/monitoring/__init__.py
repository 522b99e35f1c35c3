"""Prometheus metrics, the liveness and readiness probes, and what `fallwatch status` checks."""
