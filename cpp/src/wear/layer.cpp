#include "wear/layer.h"

#include <algorithm>

namespace flank {

Matrix load_matrix(ModelReader& file, const Tag& tag, int inputs, int outputs) {
  const int width = round_up(outputs, kPad);
  const float* weights = file.floats(tag, inputs, outputs);
  float* tiles = file.allocate<float>(size_t(inputs) * width);
  for (int first = 0; first < outputs && file.ok(); first += kTile) {
    float* row = tiles + size_t(first) * inputs;
    for (int input = 0; input < inputs; ++input, row += std::min(kTile, width - first)) {
      std::copy_n(weights + input * outputs + first, std::min(kTile, outputs - first), row);
    }
  }
  return {tiles, inputs, width};
}

const float* load_bias(ModelReader& file, const Tag& tag, int outputs) {
  const float* bias = file.floats(tag, 1, outputs);
  float* padded = file.allocate<float>(round_up(outputs, kPad));
  if (file.ok()) std::copy_n(bias, outputs, padded);
  return padded;
}

Layer load_layer(ModelReader& file, const Tag& tag, int inputs) {
  Layer layer{};
  layer.outputs = file.columns(tag / "bias", 1, kMaxUnits);
  layer.bias = load_bias(file, tag / "bias", layer.outputs);
  layer.activation =
      Activation(file.choice(tag / "activation", {"linear", "relu", "tanh", "sigmoid"}));
  layer.matrix.width = round_up(layer.outputs, kPad);
  if (inputs > 0) layer.matrix = load_matrix(file, tag / "weights", inputs, layer.outputs);
  return layer;
}

}  // namespace flank
