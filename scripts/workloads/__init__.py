"""The workloads of scripts/check-workloads. Their projects are in tests/workloads."""
