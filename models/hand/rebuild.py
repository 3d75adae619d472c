"""Rebuild the two hand models from MediaPipe's wheel. Run it in a throw-away Python 3.11 environment:

pip install tf2onnx==1.17.0 tensorflow-cpu
pip download --no-deps mediapipe==0.10.21
python models/hand/rebuild.py mediapipe-0.10.21-*.whl
"""

import hashlib
import sys
import tempfile
import zipfile
from pathlib import Path

import onnx
import tf2onnx
from onnx import helper, numpy_helper

SOURCES = {
    "palm_detection.onnx": "mediapipe/modules/palm_detection/palm_detection_full.tflite",
    "hand_landmarks.onnx": "mediapipe/modules/hand_landmark/hand_landmark_full.tflite",
}


def expand_prelu(graph: onnx.GraphProto) -> None:
    """Write PReLU(x) as a x + (1 - a) ReLU(x), with depthwise convolutions for the products.

    The values are the same, but onnxruntime can then keep its blocked memory layout, which halves the time.
    """
    weights = {tensor.name: tensor for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type != "PRelu":
            nodes.append(node)
            continue
        (x, slope_name), (y,) = node.input, node.output
        slope = numpy_helper.to_array(weights[slope_name]).reshape(-1, 1, 1, 1)
        graph.initializer.remove(weights[slope_name])
        graph.initializer.append(numpy_helper.from_array(slope, f"{y}/slope"))
        graph.initializer.append(numpy_helper.from_array(1 - slope, f"{y}/rest"))
        nodes += [
            helper.make_node("Relu", [x], [f"{y}/positive"]),
            helper.make_node("Conv", [f"{y}/positive", f"{y}/rest"], [f"{y}/bent"], group=len(slope)),
            helper.make_node("Conv", [x, f"{y}/slope"], [f"{y}/straight"], group=len(slope)),
            helper.make_node("Add", [f"{y}/bent", f"{y}/straight"], [y]),
        ]
    graph.ClearField("node")
    graph.node.extend(nodes)


def rebuild(wheel: Path, folder: Path) -> None:
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as scratch:
        for name, member in SOURCES.items():
            source = Path(archive.extract(member, scratch))
            model, _ = tf2onnx.convert.from_tflite(str(source), opset=17)
            expand_prelu(model.graph)
            model.graph.doc_string = f"Converted from {member} (MediaPipe, Apache-2.0)"
            (folder / name).write_bytes(model.SerializeToString())
            for file in (source, folder / name):
                print(hashlib.sha256(file.read_bytes()).hexdigest(), file.name)


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]), Path(__file__).parent)
