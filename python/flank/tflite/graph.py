"""Builds a TFLite file from built-in operators. It knows nothing of tools or wear."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flank.errors import FlankError
from flank.network import Activation, Array

try:
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema
except ImportError:
    raise FlankError(
        "TFLite export needs ai-edge-litert, which is optional; in flank's folder, run: "
        'pip install ".[tflite]"'
    ) from None

SIGNATURE = "serving_default"
_ALIGNMENT = 16  # of weights, as the schema asks, so that a mapped file is used in place
_PER_UNIT_INT8_VERSION = 12  # of FULLY_CONNECTED
_TYPES = {"float32": "FLOAT32", "int32": "INT32", "int8": "INT8"}
_OPTIONS = {
    "ADD": schema.AddOptionsT,
    "SUB": schema.SubOptionsT,
    "MUL": schema.MulOptionsT,
    "DIV": schema.DivOptionsT,
}


@dataclass(frozen=True)
class Tensor:
    """A float32 matrix in a graph."""

    index: int
    rows: int
    columns: int


class _AlignedBuffer(schema.BufferT):  # type: ignore[misc]
    def Pack(self, builder: Any) -> Any:
        builder.Prep(_ALIGNMENT, len(self.data))
        return super().Pack(builder)


class Graph:
    """With `int8_weights`, dense layers keep a byte a weight and a scale a unit."""

    def __init__(self, *, int8_weights: bool = False) -> None:
        self._int8_weights = int8_weights
        self._tensors: list[Any] = []
        self._buffers: list[Any] = [schema.BufferT()]  # the schema reserves the first
        self._constants: dict[tuple[object, ...], int] = {}
        self._operators: list[Any] = []
        self._codes: list[str] = []
        self._inputs: dict[str, Tensor] = {}

    def input(self, name: str, rows: int, columns: int, *, resizable: bool = False) -> Tensor:
        """A `resizable` input takes any number of rows."""
        tensor = self._inputs[name] = self._tensor(rows, columns)
        if resizable:
            self._tensors[tensor.index].shapeSignature = [-1, columns]
        return tensor

    def dense(
        self,
        values: Tensor,
        weights: Array,
        bias: Array | None = None,
        activation: Activation = "linear",
    ) -> Tensor:
        options = schema.FullyConnectedOptionsT()
        options.asymmetricQuantizeInputs = self._int8_weights
        if activation == "relu":
            options.fusedActivationFunction = schema.ActivationFunctionType.RELU
        inputs = [
            values.index,
            self._int8(weights.T) if self._int8_weights else self._floats(weights.T),
            -1 if bias is None else self._floats(bias),
        ]
        sums = self._apply("FULLY_CONNECTED", inputs, values.rows, weights.shape[1], options)
        operator = {"tanh": "TANH", "sigmoid": "LOGISTIC"}.get(activation)
        return self.unary(operator, sums) if operator else sums

    def unary(self, operator: str, values: Tensor) -> Tensor:
        return self._apply(operator, [values.index], values.rows, values.columns)

    def binary(
        self, operator: str, left: Tensor, right: Tensor | ArrayLike, *, relu: bool = False
    ) -> Tensor:
        """`right` is broadcast to the shape of `left`. ADD, SUB and MUL can end in a `relu`."""
        options = _OPTIONS.get(operator, schema.MaximumMinimumOptionsT)()
        if relu:
            options.fusedActivationFunction = schema.ActivationFunctionType.RELU
        other = right.index if isinstance(right, Tensor) else self._floats(np.atleast_1d(right))
        return self._apply(operator, [left.index, other], left.rows, left.columns, options)

    def side_by_side(self, parts: Sequence[Tensor]) -> Tensor:
        if len(parts) == 1:
            return parts[0]
        if len(parts) > 4:  # the most that XNNPACK joins at once
            return self.side_by_side([*parts[:-4], self.side_by_side(parts[-4:])])
        options = schema.ConcatenationOptionsT()
        options.axis = 1
        inputs, columns = [part.index for part in parts], sum(part.columns for part in parts)
        return self._apply("CONCATENATION", inputs, parts[0].rows, columns, options)

    def rows(self, values: Tensor) -> list[Tensor]:
        if values.rows == 1:
            return [values]
        return [self._slice(values, row, 0, values.columns) for row in range(values.rows)]

    def columns(self, row: Tensor) -> list[Tensor]:
        return [self._slice(row, 0, at, 1) for at in range(row.columns)]

    def halves(self, row: Tensor) -> list[Tensor]:
        half = row.columns // 2
        return [self._slice(row, 0, first, half) for first in (0, half)]

    def mean_row(self, values: Tensor) -> Tensor:
        options = schema.ReducerOptionsT()
        options.keepDims = True
        return self._apply("MEAN", [values.index, self._integers([0])], 1, values.columns, options)

    def softmax(self, values: Tensor) -> Tensor:
        options = schema.SoftmaxOptionsT()
        options.beta = 1.0
        return self._apply("SOFTMAX", [values.index], values.rows, values.columns, options)

    def serialise(self, outputs: Mapping[str, Tensor]) -> bytes:
        """The file, with one signature that names the inputs and these outputs."""
        subgraph = schema.SubGraphT()
        subgraph.name, subgraph.tensors, subgraph.operators = "main", self._tensors, self._operators
        subgraph.inputs = [tensor.index for tensor in self._inputs.values()]
        subgraph.outputs = [tensor.index for tensor in outputs.values()]
        signature = schema.SignatureDefT()
        signature.signatureKey = SIGNATURE
        signature.inputs = [self._named(*entry) for entry in self._inputs.items()]
        signature.outputs = [self._named(*entry) for entry in outputs.items()]
        model = schema.ModelT()
        model.version, model.description = 3, "flank"
        model.subgraphs, model.signatureDefs, model.buffers = [subgraph], [signature], self._buffers
        model.operatorCodes = [self._operator_code(name) for name in self._codes]
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _slice(self, values: Tensor, row: int, first: int, columns: int) -> Tensor:
        inputs = [values.index, self._integers([row, first]), self._integers([1, columns])]
        return self._apply("SLICE", inputs, 1, columns)

    def _named(self, name: str, tensor: Tensor) -> Any:
        entry = schema.TensorMapT()
        entry.name = self._tensors[tensor.index].name = name
        entry.tensorIndex = tensor.index
        return entry

    def _operator_code(self, name: str) -> Any:
        code = schema.OperatorCodeT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
        if name == "FULLY_CONNECTED":  # version 6 lets the bias be left out
            code.version = _PER_UNIT_INT8_VERSION if self._int8_weights else 6
        return code

    def _apply(
        self, name: str, inputs: list[int], rows: int, columns: int, options: Any = None
    ) -> Tensor:
        if name not in self._codes:
            self._codes.append(name)
        result, operator = self._tensor(rows, columns), schema.OperatorT()
        operator.opcodeIndex = self._codes.index(name)
        operator.inputs, operator.outputs = inputs, [result.index]
        if options:
            kind = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = options
        self._operators.append(operator)
        return result

    def _tensor(self, rows: int, columns: int) -> Tensor:
        return Tensor(self._declare((rows, columns), "float32"), rows, columns)

    def _declare(self, shape: tuple[int, ...], dtype: str) -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.shape = f"t{len(self._tensors)}", list(shape)
        tensor.type = getattr(schema.TensorType, _TYPES[dtype])
        self._tensors.append(tensor)
        return len(self._tensors) - 1

    def _floats(self, values: ArrayLike) -> int:
        return self._constant(np.asarray(values, "<f4"))

    def _integers(self, values: list[int]) -> int:
        return self._constant(np.array(values, "<i4"))

    def _int8(self, weights: Array) -> int:
        scale = np.maximum(np.abs(weights).max(axis=1) / 127, np.finfo(np.float32).tiny)
        index = self._constant(np.round(weights / scale[:, None]).astype(np.int8), scale.tobytes())
        quantisation = self._tensors[index].quantization = schema.QuantizationParametersT()
        quantisation.scale, quantisation.zeroPoint = scale.tolist(), [0] * len(scale)
        return index

    def _constant(self, values: NDArray[Any], scale: bytes = b"") -> int:
        """Equal constants are stored once, so every step of a GRU reads the same weights."""
        data = values.tobytes()
        key = values.dtype, values.shape, data, scale
        if key not in self._constants:
            index = self._constants[key] = self._declare(values.shape, values.dtype.name)
            self._tensors[index].buffer = len(self._buffers)
            self._buffers.append(_AlignedBuffer())
            self._buffers[-1].data = np.frombuffer(data, np.uint8)
        return self._constants[key]
