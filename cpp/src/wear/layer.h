// A dense layer, packed at load in the order the kernels read it.
#pragma once

#include "format/model_reader.h"
#include "kernels/kernels.h"

namespace flank {

constexpr int kMaxUnits = 256;

struct Layer {
  Matrix matrix;
  const float* bias;  // padded like the matrix
  int outputs;
  Activation activation;

  // `y` has room for matrix.width values.
  void run(const Kernels& kernels, const float* x, float* y) const {
    kernels.accumulate(matrix, 0, matrix.inputs, x, bias, y);
    kernels.activate(activation, y, outputs);
  }
};

Matrix load_matrix(ModelReader& file, const Tag& tag, int inputs, int outputs);
const float* load_bias(ModelReader& file, const Tag& tag, int outputs);

// With 0 inputs the weights are left for the caller to pack.
Layer load_layer(ModelReader& file, const Tag& tag, int inputs);

}  // namespace flank
