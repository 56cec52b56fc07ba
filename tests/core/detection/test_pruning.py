import numpy as np
import pytest

from volpose_addon.core.detection import cpp_runtime
from volpose_addon.core.detection.network import ASSETS
from volpose_addon.core.detection.pruning import pruned


@pytest.mark.parametrize(("name", "outputs"), [("pose_landmark_full", (0, 1, 3, 4)), ("hand_landmark_full", (1, 0))])
def test_a_pruned_network_has_fewer_layers_and_the_same_answers(name, outputs):
    if not cpp_runtime.has_usable_runtime():
        pytest.skip("LiteRT cannot run in this process")
    from ai_edge_litert.interpreter import Interpreter

    def run(model):
        interpreter = Interpreter(model_content=model)
        layers, (given,) = len(interpreter._get_ops_details()), interpreter.get_input_details()
        interpreter.allocate_tensors()
        interpreter.set_tensor(given["index"], np.random.default_rng(0).random(given["shape"], np.float32))
        interpreter.invoke()
        return layers, [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]

    model = (ASSETS / f"{name}.tflite").read_bytes()
    (before, whole), (after, chosen) = run(model), run(pruned(model, outputs))
    assert after < before
    for output, found in zip(outputs, chosen, strict=True):
        np.testing.assert_array_equal(found, whole[output])
