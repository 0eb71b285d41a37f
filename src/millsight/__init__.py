"""Machine vision for hot steel mills: a strip position gauge and a slab inspector."""

import os

# ONNX Runtime reads this when it is imported, and otherwise sends telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
