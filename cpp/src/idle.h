// Follows the idle level between cuts, which drifts on a piezo dynamometer.
#pragma once

#include "setup.h"

namespace flank {

// Plain data, since it is saved with the tools.
struct IdleLevel {
  static constexpr uint32_t kBlocks = 24;

  // True if the frame ends a block.
  bool add(const Setup& setup, const float* frame) {
    if (settling > 0) {
      --settling;
      return false;
    }
    for (int c = 0; c < setup.channels.count; ++c) sums[c] += frame[c];
    if (++frames < block_frames) return false;
    finish_block(setup);
    return true;
  }

  // A cut of `length` frames has started.
  void interrupt(uint32_t length);

  // The stream starts anew, or the amplifier was reset.
  void forget();

  // Goes on under a model whose idle levels may differ.
  void move(const Setup& from, const Setup& to);

  bool is_valid() const;

  float drift[FLANK_MAX_CHANNELS];  // to take out of each channel; 0 while within its band
  double sums[FLANK_MAX_CHANNELS];
  float means[kBlocks][FLANK_MAX_CHANNELS];  // less the idle level of training, newest first
  uint32_t frames, blocks, block_frames;
  uint32_t settling;  // frames to pass over, in which the last cut may still be dying away

 private:
  void start_block();
  void finish_block(const Setup& setup);
  void find_drift(const Setup& setup);
  bool was_reset(const Setup& setup) const;
};

}  // namespace flank
