// Tells whether signals and settings can be trusted: sound at all, and like those of training.
#pragma once

#include "piece.h"

namespace flank {

// Rows of one value for each channel, unless they say otherwise.
struct Expectations {
  void load(Sections& file, const Setup& setup);

  // The first channel of a frame that is NaN or absurd, or -1.
  int unsound(const float* frame, int channels) const {
    for (int c = 0; c < channels; ++c) {
      if (!(frame[c] >= lowest[c] && frame[c] <= highest[c])) return c;
    }
    return -1;
  }

  flank_reason judge_context(const Setup& setup, const float* context) const;

  // Equal for cuts whose settings are. Context that only counts up, such as minutes, is left out.
  uint32_t settings_key(const Setup& setup, const float* context) const;

  const float *lowest, *highest;  // beyond which a sample is absurd
  const float* rails;             // low and high levels at which training clipped too, or NaN
  const float* flat;              // frames without a change that are a fault
  const float* ties;     // low and high: the share of pieces at one extreme that is a fault
  bool noisy_idle;       // an idle trigger channel never stands still
  const float* signals;  // least and most of a cut's mean, then of its peak-to-peak
  const float* context;  // least and most of each context value
};

// Watches the pieces of one window.
class Sensors {
 public:
  void attach(const Setup& setup, const Expectations& expected) {
    channels_ = setup.channels.count;
    expected_ = &expected;
  }

  // Whether the frames just staged are surely sound, going by their summary.
  bool look_sound(const Piece& piece, const float* drift) const;

  void begin();

  // Each returns a faulty channel, or -1.
  int take(const Piece& piece, const float* drift);
  int finish(const float* drift);

  bool like_training() const;

  // For training, which sets the expectations from them.
  struct Seen {
    float mean, low, high, longest_flat, low_ties, high_ties;
  } seen[FLANK_MAX_CHANNELS];

 private:
  bool on_rail(int channel, float level, const float* drift) const;

  const Expectations* expected_;
  int channels_;
  uint32_t frames_, pieces_;
  double totals_[FLANK_MAX_CHANNELS];
  float flat_level_[FLANK_MAX_CHANNELS], flat_frames_[FLANK_MAX_CHANNELS];
};

}  // namespace flank
