"""Runs an exported graph over one tool's cuts, as docs/tflite.md describes.

As a script it does so with tflite-runtime, whose environment has numpy 1 and no flank.
"""

import sys

import numpy as np


def run_tool(interpreter, cuts):
    """Each cut is a dict of the graph's inputs, but for `history` and `present`."""
    graph = interpreter.get_signature_runner()
    details = graph.get_input_details()
    memory = {
        n: np.zeros(details[n]["shape"], "f4") for n in ("history", "present") if n in details
    }
    answers = []
    for cut in cuts:
        outputs = graph(**cut, **memory)
        if memory:
            memory["history"] = np.vstack([memory["history"][1:], outputs["features"]])
            memory["present"] = np.vstack([memory["present"][1:], np.ones((1, 1), "f4")])
        answers.append(
            outputs["estimate"][0, 0] if "estimate" in outputs else outputs["probabilities"][0]
        )
    return np.array(answers)


if __name__ == "__main__":
    from tflite_runtime.interpreter import Interpreter

    graph_file, *cut_files = sys.argv[1:]
    cuts = [dict(np.load(file)) for file in cut_files]
    print(run_tool(Interpreter(graph_file, num_threads=1), cuts).tolist())
