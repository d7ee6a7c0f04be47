#include "gru.h"

#include <algorithm>

namespace flank {

namespace {

// Four values at a time, and so up to three past the end: every buffer here has room for those.
template <typename Formula>
void set_each(float* values, int count, Formula formula) {
  for (int i = 0; i < count; i += kQuad) {
    const Quad result = formula([i](const float* operand) { return quad_at(operand + i); });
    std::memcpy(values + i, &result, sizeof result);
  }
}

}  // namespace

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
    recurrent_[i] = arena.take<float>(cells.cells[i].recurrent.width + kPad);
    widest = std::max(widest, cells.cells[i].input.width);
  }
  gates_ = arena.take<float>(2 * (widest + kPad));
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
    float *from_input = gates_, *gates = gates_ + cell.input.width + kPad;
    const float *from_hidden = recurrent_[i], *update = gates, *reset = gates + n;

    kernels_->accumulate(cell.input, 0, cell.input.inputs, x, cell.bias, from_input);
    set_each(gates, 2 * n, [&](auto at) { return at(from_input) + at(from_hidden); });
    kernels_->activate(Activation::sigmoid, gates, 2 * n);
    set_each(candidate_, n,
             [&](auto at) { return at(from_input + 2 * n) + at(reset) * at(from_hidden + 2 * n); });
    kernels_->activate(Activation::tanh, candidate_, n);
    set_each(hidden_[i], n, [&, candidate = candidate_, hidden = hidden_[i]](auto at) {
      return at(candidate) + at(update) * (at(hidden) - at(candidate));
    });
    x = hidden_[i];
  }
  return x;
}

}  // namespace flank
