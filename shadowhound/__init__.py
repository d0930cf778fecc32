"""Plain-English missions for a Unitree Go2: the library that the services share."""

import os

# ONNX Runtime reports to Microsoft unless this is set before it is imported, by us or by Piper.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
