// Says "stop now". At every frame a short moving mean must stay within a band around the tool's
// recent cuts, and must not step further than any training cut did at that place.
#pragma once

#include "piece.h"

namespace flank {

constexpr int kWindowBins = 40;
constexpr int kGuardBins = 2 * kWindowBins;  // the last one serves the rest of a longer tail
constexpr int kProfiles = 3;

// An infinite limit is never met.
struct GuardLimits {
  void load(Sections& file, const Setup& setup);

  bool present;
  Table direction;   // of the load, from the idle level
  Table scale;       // the load of a usual cut
  Table low, high;   // by bin of the window: the band of the training cuts
  Table rise, fall;  // by bin: the largest steps allowed
  Table margins;     // in loads: below and above the band in the window, then in the tail
};

// A tool's last cuts without an alarm. The newest is in place `newest`, the others before it.
struct Profiles {
  void relearn() { *this = {0, true, 0, {}}; }

  uint8_t count;
  uint8_t relearned;  // an operator has said that the cuts may differ from those of training
  uint16_t newest;
  uint32_t settings[kProfiles];
};

class Guard {
 public:
  struct Alarm {
    flank_alarm kind;
    int channel;
    int frame;  // in the piece
  };

  // In quads: a row of means for each bin, then one of loads.
  static size_t profile_size(const Setup& setup) { return (kGuardBins + 1) * setup.quads(); }

  void place(Arena& arena, const Setup& setup, const GuardLimits& limits, const Kernels& kernels,
             bool trace);

  // A tool that was never declared has no profiles.
  void begin(uint32_t length, uint32_t settings, const Profiles* profiles, const Quad* levels);

  // A piece starts at `position`. Returns where it must end, at the latest.
  uint64_t start_piece(uint64_t position);

  // Looks at `count` frames of the piece from `first` on, which its summary covers. Returns how
  // many alarms it wrote, at most three, in order, leaving out the kinds in `raised`.
  int check(const Piece& piece, int first, int count, int raised, Alarm* alarms);

  void take(const Piece& piece);

  // Closes the cut's profile; `at_rest` if the load was seen to end.
  void finish(bool at_rest);

  // Adds it to the tool's.
  void teach(Profiles& profiles, Quad* levels) const;

  void set_sensitivity(float sensitivity);

  // For training: by bin, the cut's levels and largest steps; and its excursions, as the margins.
  Rows<Quad> levels, rises, falls, excursions;

 private:
  struct Limits {
    Quad band_low, band_high, low, high, rise, fall;
  };

  bool is_used() const { return model_->present || trace_; }
  int bin() const { return std::min(bins_.bin, kGuardBins - 1); }
  void set_limits();
  bool surely_within(const Piece& piece, int q, int first) const;
  int find_alarms(int q, const Swings& swings, int frame, int& raised, Alarm* alarms) const;
  flank_alarm kind_of_loss(int q, int lane) const;
  void record(int q, const Swings& swings);

  const Setup* setup_;
  const GuardLimits* model_;
  const Kernels* kernels_;
  int quads_;
  bool trace_;
  float slack_ = 1, step_slack_ = 1;
  Bins bins_;
  uint32_t settings_;
  Table references_[kProfiles];
  bool relearned_;
  int reference_count_, limits_bin_, filling_bin_;
  float filled_;
  Quad scale_[kMaxQuads];
  Limits limits_[kMaxQuads];
};

}  // namespace flank
