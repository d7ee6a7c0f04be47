"""The exported file itself. Its answers are checked in test_agreement.py."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import flank
import needs
import reference
from random_models import CONTEXTS, random_cuts, random_model, random_parts


@pytest.fixture
def tflite():
    needs.package("ai_edge_litert")
    return needs.package("flank.tflite")


def signature(data):
    interpreter = needs.package("ai_edge_litert.interpreter").Interpreter(model_content=data)
    return interpreter.get_signature_runner()


def shapes(details):
    return {name: tuple(tensor["shape"]) for name, tensor in details.items()}


def test_a_wear_graph_has_the_documented_inputs_and_outputs(tflite):
    shape = {"channels": 2, "samples": 99, "layers": (7, 3), "window": 4, "context": CONTEXTS}
    graph = signature(tflite.to_tflite(random_model(0, "raw", **shape)))
    assert shapes(graph.get_input_details()) == {
        "values_0": (1, 99),
        "values_1": (1, 99),
        "conditions": (1, 6),
        "history": (3, 12),
        "present": (3, 1),
    }
    assert shapes(graph.get_output_details()) == {"estimate": (1, 1), "features": (1, 12)}


def test_a_graph_of_ratios_has_the_documented_inputs_and_outputs(tflite):
    model = random_model(0, "ratios", channels=2, layers=(3,), window=4, context=())
    graph, values = signature(tflite.to_tflite(model)), (1, 2 * model.network.front_end.bins)
    assert shapes(graph.get_input_details()) == {
        **dict.fromkeys(("values_0", "values_1"), values),
        **dict.fromkeys(("conditions", "seen", "since"), (1, 1)),
        **dict.fromkeys(("earlier_mean_levels", "earlier_first_levels"), (1, 2)),
        "history": (3, 7),
        "present": (3, 1),
    }
    assert shapes(graph.get_output_details()) == {
        **dict.fromkeys(("estimate", "joined_estimate", "expected"), (1, 1)),
        **dict.fromkeys(("mean_levels", "first_levels"), (1, 2)),
        "features": (1, 7),
    }


def test_a_states_graph_has_the_documented_inputs_and_outputs(tflite):
    model = random_model(0, "spectrum", channels=1, samples=5200, states=3)
    graph = signature(tflite.to_tflite(model))
    assert shapes(graph.get_input_details()) == {"values_0": (5, 512)}
    assert shapes(graph.get_output_details()) == {"probabilities": (1, 3)}


def test_the_gru_alone_ignores_history_that_is_not_present(tflite):
    head = random_model(0, window=3, units=(9, 5)).network.head
    steps = np.random.default_rng(0).normal(size=(3, len(head.cells[0].input_weights))).astype("f4")
    present = np.array([[0], [1]], "f4")
    y = signature(tflite.gru_to_tflite(head))(
        features=steps[2:], history=steps[:2], present=present
    )
    states = reference.gru(head.cells[1], reference.gru(head.cells[0], steps[1:]))
    assert y["y"][0] == pytest.approx(reference.dense(head.output, states[-1]), abs=1e-5)


def test_int8_weights_take_a_quarter_of_the_room_and_stay_close(tflite):
    model = random_model(0, "raw", channels=1, samples=5000, layers=(16, 8), states=3)
    small = tflite.to_tflite(model, int8_weights=True)
    assert len(small) < 0.3 * len(tflite.to_tflite(model))
    cuts = random_cuts(model)
    found = [signature(small)(values_0=samples.T)["probabilities"][0] for samples, _ in cuts]
    assert 1e-5 < np.abs(found - reference.answers(model, cuts)).max() < 0.03


def test_weights_are_aligned_and_operators_built_in(tflite):
    schema = needs.package("ai_edge_litert.schema_py_generated")
    data = tflite.to_tflite(random_model(1))
    parsed, start = schema.ModelT.InitFromPackedBuf(data), np.frombuffer(data, "u1").ctypes.data
    assert {(buffer.data.ctypes.data - start) % 16 for buffer in parsed.buffers[1:]} == {0}
    assert schema.BuiltinOperator.CUSTOM not in {code.builtinCode for code in parsed.operatorCodes}


def test_a_model_with_no_network_is_refused_and_the_old_file_kept(tflite, tmp_path):
    model, path = flank.Model.build(replace(random_parts(0), network=None)), tmp_path / "old"
    path.write_text("kept")
    with pytest.raises(flank.FlankError, match="no network"):
        tflite.export_tflite(model, path)
    assert path.read_text() == "kept"


def test_without_litert_the_error_names_the_extra():
    code = "import sys; sys.modules['ai_edge_litert'] = None; import flank.tflite"
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "FlankError" in failed.stderr
    assert 'pip install ".[tflite]"' in failed.stderr
