"""Separate, retrained and federated boosted models, after Nanevski et al. (JMIR preprint 71034)."""

import os

# Flower and gRPC read these as they are imported, which is always after this.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"
os.environ.setdefault("FLWR_LOG_LEVEL", "CRITICAL")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
