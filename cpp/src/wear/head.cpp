#include "wear/head.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace flank {

void HeadWeights::load(ModelReader& file, const Setup& setup, int code_count) {
  codes = code_count;
  recent_cuts = 1;
  if (codes == 0) return;
  if (file.has("states.names")) {
    kind = states;
    state_names = file.names("states.names", 2, FLANK_MAX_STATES);
    output = load_layer(file, "states.output", codes);
    file.require(output.outputs == state_names.count, "states.output.bias", "has the wrong shape");
    return;
  }
  kind = wear;
  conditions = 1;
  for (int i = 0; i < setup.context.count; ++i)
    conditions += std::max(1, setup.categories[i].count);
  low = file.floats("conditions.low", 1, conditions, ModelReader::may_be_infinite);
  high = file.floats("conditions.high", 1, conditions, ModelReader::may_be_infinite);
  shift = file.floats("conditions.shift", 1, conditions, ModelReader::may_be_nan);
  centre = file.floats("conditions.centre", 1, conditions);
  scale = file.floats("conditions.scale", 1, conditions);
  products = file.rows("conditions.products", 0, kMaxProducts);
  pairs = file.indices("conditions.products", products, 2, conditions);
  cells.load(file, features());
  recent_cuts = file.whole("wear.window", 1, kMaxRecentCuts);
  output = load_layer(file, "wear.output", cells.outputs());
  file.require(output.outputs == 1, "wear.output.bias", "has the wrong shape");
  linear = load_matrix(file, "wear.linear", features() + products, 1);
  logarithmic = file.has("wear.log_shift");
  if (logarithmic) log_shift = float(file.number("wear.log_shift", -FLT_MAX, FLT_MAX));
}

void RecentCuts::add(const float* features) {
  if (room_ == 0) return;
  if (count_ == room_) std::copy_n(rows_ + width_, --count_ * width_, rows_);
  std::copy_n(features, width_, rows_ + count_++ * width_);
}

void Head::place(Arena& arena, const Setup& setup, const HeadWeights& head,
                 const Kernels& kernels) {
  setup_ = &setup;
  head_ = &head;
  kernels_ = &kernels;
  earlier_ = 0;
  gru_.place(arena, head.cells, kernels);
  features_ = arena.take<float>(head.features() + head.products);
  output_ = arena.take<float>(kPad);
}

void Head::set_conditions(uint32_t cut, const float* context) {
  const HeadWeights& head = *head_;
  float* values = features_ + head.codes;
  float* next = values;
  *next++ = float(cut);
  for (int i = 0; i < setup_->context.count; ++i) {
    const int categories = setup_->categories[i].count;
    if (categories == 0) *next++ = context[i];
    for (int category = 0; category < categories; ++category)
      *next++ = context[i] == float(category);
  }
  for (int i = 0; i < head.conditions; ++i) {
    float value = std::min(std::max(values[i], head.low[i]), head.high[i]);
    if (!std::isnan(head.shift[i])) value = std::log(std::max(value + head.shift[i], FLT_MIN));
    values[i] = (value - head.centre[i]) * head.scale[i];
  }
  for (int i = 0; i < head.products; ++i) {
    *next++ = values[int(head.pairs[2 * i])] * values[int(head.pairs[2 * i + 1])];
  }
}

void Head::begin(uint32_t cut, const float* context, const RecentCuts& recent) {
  if (head_->kind != HeadWeights::wear) return;
  set_conditions(cut, context);
  gru_.reset();
  next_earlier_ = recent.rows();
  earlier_ = recent.count();
}

bool Head::finish(flank_wear& wear) {
  return head_->kind == HeadWeights::wear ? estimate_wear(wear) : tell_state(wear);
}

bool Head::estimate_wear(flank_wear& wear) {
  while (earlier_ > 0) catch_up();
  head_->output.run(*kernels_, gru_.step(features_), output_);
  kernels_->accumulate(head_->linear, 0, head_->linear.inputs, features_, output_, output_);
  // Clamped, because an exp that overflows or underflows writes the host's errno.
  const float y = output_[0];
  const float estimate =
      head_->logarithmic ? std::exp(std::min(std::max(y, -80.f), 80.f)) - head_->log_shift : y;
  if (!std::isfinite(y) || !std::isfinite(estimate)) return false;
  wear.estimate = std::max(0.f, estimate);
  return true;
}

bool Head::tell_state(flank_wear& wear) {
  const int states = head_->output.outputs;
  head_->output.run(*kernels_, features_, output_);
  if (!std::all_of(output_, output_ + states, [](float y) { return std::isfinite(y); }))
    return false;
  wear.state = int(std::max_element(output_, output_ + states) - output_);
  float total = 0;
  for (int i = 0; i < states; ++i) {
    total += wear.probabilities[i] = std::exp(std::max(output_[i] - output_[wear.state], -80.f));
  }
  for (int i = 0; i < states; ++i) wear.probabilities[i] /= total;
  return true;
}

}  // namespace flank
