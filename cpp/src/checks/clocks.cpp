#include "checks/clocks.h"

#include <algorithm>
#include <cmath>

namespace flank {
namespace {

// Files of version 1 hold no paces, only the range that the network takes each input in. So the
// bounds are wide: a clock may stand still for about a quarter of the longest life.
void guess_paces(ModelReader& file, const Setup& setup, ClockPaces& clocks) {
  std::fill_n(clocks.paces, clocks.count, ClockPaces::Pace{-INFINITY, 0, INFINITY, INFINITY});
  if (!file.has("conditions.high")) return;
  int inputs = 1, input_of[FLANK_MAX_CONTEXT];
  for (int i = 0; i < clocks.count; ++i) {
    input_of[i] = inputs;
    inputs += std::max(1, setup.categories[i].count);
  }
  const float* low = file.floats("conditions.low", 1, inputs, ModelReader::may_be_infinite);
  const float* high = file.floats("conditions.high", 1, inputs, ModelReader::may_be_infinite);
  for (int i = 0; i < clocks.count && file.ok(); ++i) {
    const float start = std::min(low[input_of[i]], 0.f), range = high[input_of[i]] - start;
    clocks.paces[i] = {start, range / high[0] / 20, range / 3, std::max(3.f, high[0] / 12)};
  }
}

}  // namespace

void ClockPaces::load(ModelReader& file, const Setup& setup, const float* most_context) {
  count = file.ok() ? setup.context.count : 0;
  if (!file.has("known.paces")) {
    guess_paces(file, setup, *this);
  } else if (const float* rows =
                 file.floats("known.paces", count, 4, ModelReader::may_be_infinite)) {
    std::memcpy(paces, rows, count * sizeof(Pace));
  }
  for (int i = 0; i < count; ++i)
    is_clock[i] = std::isinf(most_context[i]) && std::isfinite(paces[i].start);
}

bool Clocks::follow(const ClockPaces& model, uint32_t cut, const float* context) {
  bool all_right = true;
  for (int i = 0; i < model.count; ++i) {
    if (!model.is_clock[i]) continue;
    const ClockPaces::Pace& pace = model.paces[i];
    const float now = context[i] - pace.start;
    const float advance = now - elapsed_[i], made = float(cut - cuts_[i]);
    const bool is_right = advance >= std::max(0.f, (made - pace.stall) * pace.slowest) &&
                          advance <= made * pace.fastest;
    if (is_right && advance >= made * pace.slowest) {
      elapsed_[i] = now;
      cuts_[i] = cut;
    }
    all_right &= is_right;
  }
  return all_right;
}

}  // namespace flank
