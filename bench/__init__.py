"""Times proa against ONNX Runtime, OpenVINO and Paddle Inference. Run it with `./dev bench`."""

import os

# Both peers report their use over the network unless told otherwise before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
