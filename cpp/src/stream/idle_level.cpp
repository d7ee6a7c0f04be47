#include "stream/idle_level.h"

#include <algorithm>
#include <cmath>

namespace flank {

void IdleLevel::attach(Setup& setup) {
  *this = {};
  is_fixed_ = !setup.learns_idle;
  if (is_fixed_) return;
  block_frames_ = 1;
  std::copy_n(setup.idle, setup.channels.count, level_);
  std::fill_n(band_, FLANK_MAX_CHANNELS, INFINITY);
  setup.idle = level_;
  setup.idle_band = band_;
}

// Blocks double in length, since a stream may start only a few frames before the load does.
void IdleLevel::take(const Setup& setup, const float* frame, const float* drift) {
  constexpr double kLongestBlockS = 0.25;
  for (int c = 0; c < setup.channels.count; ++c) sums_[c] += frame[c] - drift[c];
  if (++frames_ < block_frames_) return;
  for (int c = 0; c < setup.channels.count; ++c) {
    // The newest block may hold the start of an entry, so it waits for the next.
    const float mean = float(sums_[c] / frames_);
    level_[c] = blocks_ > 0 ? newest_[c] : mean;
    newest_[c] = mean;
    sums_[c] = 0;
  }
  frames_ = 0;
  blocks_ = 1;
  if (block_frames_ < std::min(std::max(8., kLongestBlockS * setup.sample_rate_hz), 1e6))
    block_frames_ *= 2;
}

void IdleLevel::set_bands(const Setup& setup, const Quad* loads) {
  constexpr float kShare = 0.05f;
  if (!setup.learns_idle || !is_fixed_ || !setup.has_trigger() || std::isfinite(band_[0])) return;
  for (int c = 0; c < setup.channels.count; ++c) band_[c] = kShare * lane(loads, c);
  // Drift left in must stay well short of the level that ends a cut.
  float& on_trigger = band_[setup.trigger];
  on_trigger = std::min(on_trigger, std::abs(setup.threshold - level_[setup.trigger]) / 5);
}

}  // namespace flank
