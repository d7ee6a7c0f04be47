"""Runs an exported graph over one tool's cuts, as docs/tflite.md describes.

As a script it does so with tflite-runtime, whose environment has numpy 1 and no flank.
"""

import sys

import numpy as np

ANSWERS = "estimate", "joined_estimate", "expected", "probabilities"


def run_tool(interpreter, cuts):
    """Each cut is a dict of its `values_*` and `conditions`. Returns a row of answers for each."""
    graph = interpreter.get_signature_runner()
    inputs = {n: np.zeros(about["shape"], "f4") for n, about in graph.get_input_details().items()}
    answers, last_number = [], 0
    for cut in cuts:
        if "since" in inputs:
            inputs["since"][:] = cut["conditions"][0, 0] - last_number
            last_number = cut["conditions"][0, 0]
            if "present" in inputs and inputs["since"] > 1:
                inputs["present"][:] = 0
        outputs = graph(**{**inputs, **cut})
        if "history" in inputs:
            inputs["history"] = np.vstack([inputs["history"][1:], outputs["features"]])
            inputs["present"] = np.vstack([inputs["present"][1:], np.ones((1, 1), "f4")])
        if "seen" in inputs:
            inputs["seen"] += 1
            inputs["earlier_mean_levels"] = outputs["mean_levels"]
            inputs["earlier_first_levels"] = outputs["first_levels"]
        answers.append(np.hstack([outputs[name][0] for name in ANSWERS if name in outputs]))
    return np.array(answers)


if __name__ == "__main__":
    from tflite_runtime.interpreter import Interpreter

    graph_file, *cut_files = sys.argv[1:]
    cuts = [dict(np.load(file)) for file in cut_files]
    print(run_tool(Interpreter(graph_file, num_threads=1), cuts).tolist())
