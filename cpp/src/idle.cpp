#include "idle.h"

#include <algorithm>
#include <cmath>

namespace flank {

void IdleLevel::interrupt(uint32_t length) {
  block_frames = std::max(8u, length / 32);
  settling = std::max(24u, length / 50);
  start_block();
}

void IdleLevel::start_block() {
  frames = 0;
  std::fill_n(sums, FLANK_MAX_CHANNELS, 0.);
}

void IdleLevel::forget() {
  const uint32_t length = 32 * block_frames;
  *this = {};
  interrupt(length);
}

void IdleLevel::move(const Setup& from, const Setup& to) {
  if (!to.has_trigger()) return forget();
  for (int c = 0; c < to.channels.count; ++c) {
    const float shift = from.idle[c] - to.idle[c], level = drift[c] + shift;
    for (uint32_t block = 0; block < blocks; ++block) means[block][c] += shift;
    drift[c] = drift[c] != 0 && std::abs(level) > to.idle_band[c] ? level : 0;
  }
  find_drift(to);
}

bool IdleLevel::is_valid() const {
  bool finite = true;
  for (int c = 0; c < FLANK_MAX_CHANNELS; ++c) {
    finite &= std::isfinite(drift[c]) && std::isfinite(sums[c]);
    for (const auto& block : means) finite &= std::isfinite(block[c]);
  }
  return finite && blocks <= kBlocks && frames < block_frames;
}

bool IdleLevel::was_reset(const Setup& setup) const {
  for (int c = 0; c < setup.channels.count && blocks > 2; ++c) {
    const float level = std::max(std::abs(means[0][c]), std::abs(means[1][c]));
    if (level < setup.idle_band[c] / 2 && std::abs(drift[c]) > setup.idle_band[c]) return true;
  }
  return false;
}

void IdleLevel::finish_block(const Setup& setup) {
  blocks = std::min(blocks + 1, kBlocks);
  std::memmove(means + 1, means, (blocks - 1) * sizeof means[0]);
  for (int c = 0; c < setup.channels.count; ++c)
    means[0][c] = float(sums[c] / frames - setup.idle[c]);
  start_block();
  if (was_reset(setup)) blocks = 2;
  find_drift(setup);
}

void IdleLevel::find_drift(const Setup& setup) {
  // The newest block may hold the start of an entry, so it waits for the next. Of the others,
  // ranked by load, those from an eighth to three eighths are averaged: a slow entry is in the
  // higher ones, and a drill being pulled out in the lowest.
  if (blocks < 2) return;
  const auto load = [&](uint32_t block) { return setup.direction * means[block][setup.trigger]; };
  const uint32_t first = (blocks - 1) / 8, last = 3 * (blocks - 2) / 8;
  float level[FLANK_MAX_CHANNELS] = {};
  for (uint32_t block = 1; block < blocks; ++block) {
    uint32_t rank = 0;
    for (uint32_t other = 1; other < blocks; ++other) {
      rank += other < block ? load(other) <= load(block) : load(other) < load(block);
    }
    for (int c = 0; c < setup.channels.count && rank >= first && rank <= last; ++c) {
      level[c] += means[block][c] / float(last - first + 1);
    }
  }
  for (int c = 0; c < setup.channels.count; ++c) {
    drift[c] = std::abs(level[c]) > setup.idle_band[c] ? level[c] : 0;
  }
}

}  // namespace flank
