// Says "stop now". At every frame a short moving mean must stay within a band around the tool's
// recent cuts, and must not step further than any training cut did at that place.
#pragma once

#include "piece.h"

namespace flank {

constexpr int kWindowBins = 40;
constexpr int kGuardBins = 2 * kWindowBins;  // the last one serves the rest of a longer tail
constexpr int kProfiles = 3;

// Rows of one value for each channel. An infinite limit is never met.
struct GuardLimits {
  void load(Sections& file, const Setup& setup);

  bool present;
  const float* direction;    // of the load, from the idle level
  const float* scale;        // the load of a usual cut
  const float *low, *high;   // by bin of the window: the band of the training cuts
  const float *rise, *fall;  // by bin: the largest steps allowed
  const float* margins;      // in loads: below and above the band in the window, then in the tail
};

// A tool's last cuts without an alarm, newest first.
struct Profiles {
  uint32_t count;
  uint32_t settings[kProfiles];
};

class Guard {
 public:
  struct Alarm {
    flank_alarm kind;
    int channel;
    int frame;  // in the piece
  };

  // A mean for each bin and channel, then each channel's load.
  static size_t profile_size(const Setup& setup) { return (kGuardBins + 1) * setup.channels.count; }

  void place(Arena& arena, const Setup& setup, const GuardLimits& limits, const Kernels& kernels,
             bool trace);

  // A tool that was never declared has no profiles.
  void begin(uint32_t length, uint32_t settings, const Profiles* profiles, const float* levels);

  uint64_t next_edge(uint64_t position) const;

  // Looks at `count` frames of the piece from `first` on, which its summary covers. Returns how
  // many alarms it wrote, at most three, in order, leaving out the kinds in `raised`.
  int check(const Piece& piece, int first, int count, uint64_t position, int raised, Alarm* alarms);

  void take(const Piece& piece, uint64_t position);

  // Closes the cut's profile; `at_rest` if the load was seen to end.
  void finish(bool at_rest);

  // Adds it to the tool's.
  void teach(Profiles& profiles, float* levels) const;

  void set_sensitivity(float sensitivity) {
    sensitivity_ = sensitivity;
    limits_bin_ = -1;
  }

  // For training: by bin, the cut's levels and largest steps; and its excursions, as the margins.
  const float* levels() const { return levels_; }
  const float* rises() const { return rises_; }
  const float* falls() const { return falls_; }
  const float* excursions() const { return excursions_; }

 private:
  struct Limits {
    float band_low, band_high, low, high, rise, fall;
  };

  int bin_at(uint64_t position) const;
  void set_limits(int bin);
  bool surely_within(const Piece& piece, int q, int first) const;
  int excess(int channel, const Swings& swings) const;
  int locate(const Piece& piece, int first, int count, int raised, Alarm* alarms) const;
  flank_alarm kind_of(int channel, int side) const;
  void record(int q, int bin, const Swings& swings);

  const Setup* setup_;
  const GuardLimits* model_;
  const Kernels* kernels_;
  int channels_;
  bool trace_;
  float sensitivity_ = 1;
  Bins bins_;
  uint32_t settings_;
  const float* references_[kProfiles];
  int reference_count_, limits_bin_, filling_bin_;
  double filled_, totals_[FLANK_MAX_CHANNELS];
  float scale_[FLANK_MAX_CHANNELS];
  Limits limits_[FLANK_MAX_CHANNELS];
  float *levels_, *rises_, *falls_, *excursions_;
};

}  // namespace flank
