#include "gru.h"

#include <algorithm>

namespace flank {

void GruCells::load(Sections& file, int inputs) {
  do {
    const Tag tag("gru.%d", count);
    Cell& cell = cells[count++];
    cell.units = file.rows(tag / "recurrent_weights", 1, kMaxUnits);
    cell.input = load_matrix(file, tag / "input_weights", inputs, 3 * cell.units);
    cell.recurrent = load_matrix(file, tag / "recurrent_weights", cell.units, 3 * cell.units);
    cell.bias = load_bias(file, tag / "bias", 3 * cell.units);
    inputs = cell.units;
  } while (count < kMaxCells && file.has({"gru.%d.bias", count}));
  const Tag next("gru.%d.bias", count);
  file.require(!file.has(next), next, "is one cell too many");
}

void Gru::place(Arena& arena, const GruCells& cells, const Kernels& kernels) {
  model_ = &cells;
  kernels_ = &kernels;
  int widest = 0;
  for (int i = 0; i < cells.count; ++i) {
    hidden_[i] = arena.take<float>(cells.cells[i].units);
    recurrent_[i] = arena.take<float>(cells.cells[i].recurrent.width);
    widest = std::max(widest, cells.cells[i].input.width);
  }
  gates_ = arena.take<float>(2 * widest);
  candidate_ = arena.take<float>(widest);
  zeros_ = arena.take<float>(widest);
}

void Gru::reset() {
  for (int i = 0; i < model_->count; ++i) {
    std::fill_n(hidden_[i], model_->cells[i].units, 0.f);
    std::fill_n(recurrent_[i], model_->cells[i].recurrent.width, 0.f);
  }
}

void Gru::prepare() {
  for (int i = 0; i < model_->count; ++i) {
    const Matrix& weights = model_->cells[i].recurrent;
    kernels_->accumulate(weights, 0, weights.inputs, hidden_[i], zeros_, recurrent_[i]);
  }
}

const float* Gru::step(const float* x) {
  for (int i = 0; i < model_->count; ++i) {
    const GruCells::Cell& cell = model_->cells[i];
    const int n = cell.units;
    float* __restrict from_input = gates_;
    float* __restrict gates = gates_ + cell.input.width;
    float* __restrict candidate = candidate_;
    float* __restrict hidden = hidden_[i];
    const float* __restrict from_hidden = recurrent_[i];

    kernels_->accumulate(cell.input, 0, cell.input.inputs, x, cell.bias, from_input);
    for (int j = 0; j < 2 * n; ++j) gates[j] = from_input[j] + from_hidden[j];
    kernels_->activate(Activation::sigmoid, gates, 2 * n);
    const float *update = gates, *reset = gates + n;
    for (int j = 0; j < n; ++j)
      candidate[j] = from_input[2 * n + j] + reset[j] * from_hidden[2 * n + j];
    kernels_->activate(Activation::tanh, candidate, n);
    for (int j = 0; j < n; ++j) hidden[j] = candidate[j] + update[j] * (hidden[j] - candidate[j]);
    x = hidden_[i];
  }
  return x;
}

}  // namespace flank
