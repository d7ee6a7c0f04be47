// Says "stop now". At every frame a short moving mean must stay within a band around the tool's
// recent cuts, and must not step further than any training cut did at that place.
#pragma once

#include "stream/chunk.h"

namespace flank {

constexpr int kWindowBins = 40;
constexpr int kGuardBins = 2 * kWindowBins;  // the last one serves the rest of a longer tail
constexpr int kProfiles = 3;

// An infinite limit is never met.
struct GuardLimits {
  void load(ModelReader& file, const Setup& setup);

  bool present;
  Table direction;   // of the load, from the idle level
  Table scale;       // the load of a usual cut
  Table low, high;   // by bin of the window: the band of the training cuts
  Table rise, fall;  // by bin: the largest steps allowed
  Table margins;     // in loads: below and above the band in the window, then in the tail
};

// A tool's last cuts without an alarm. Each is a row of means for each bin, then one of loads.
class Profiles {
 public:
  static size_t quads_in_one(const Setup& setup) { return (kGuardBins + 1) * setup.quads(); }

  Profiles() = default;
  Profiles(Quad* storage, size_t quads_in_one) : storage_(storage), quads_(quads_in_one) {}

  void add(uint32_t settings, const Quad* profile);

  // Those made with these settings, newest first. Returns how many.
  int find(uint32_t settings, const Quad** found) const;

  // An operator has said that the cuts to come may differ from these, and from those of training.
  void relearn() { count_ = 0, is_relearned_ = true; }
  bool is_relearned() const { return is_relearned_; }

  template <typename File>
  void fields(File& file) {
    file.whole("guard.count", count_, 0, kProfiles);
    file.whole("guard.newest", newest_, 0, kProfiles - 1);
    file.whole("guard.relearned", is_relearned_);
    file.wholes("guard.settings", settings_, kProfiles);
    file.reals("guard.profiles", reinterpret_cast<float*>(storage_), kProfiles * quads_ * kQuad);
  }

 private:
  Quad* storage_;
  size_t quads_;
  int count_ = 0, newest_ = 0;
  bool is_relearned_ = false;
  uint32_t settings_[kProfiles] = {};
};

class Guard {
 public:
  struct Alarm {
    flank_alarm kind;
    int channel;
    int frame;  // in the chunk
  };

  void place(Arena& arena, const Setup& setup, const GuardLimits& limits, const Kernels& kernels,
             bool trace);

  // A tool that was never declared has no profiles.
  void begin(uint32_t length, uint32_t settings, const Profiles* profiles);

  // A chunk starts at `position`. Returns where it must end, at the latest.
  uint64_t start_chunk(uint64_t position);

  // Looks at `count` frames of the chunk from `first` on, which its summary covers. Returns how
  // many alarms it wrote, at most three, in order, leaving out the kinds in `raised`.
  int check(const Chunk& chunk, int first, int count, int raised, Alarm* alarms);

  void take(const Chunk& chunk);

  // Closes the cut's profile; `at_rest` if the load was seen to end.
  void finish(bool at_rest);

  // Adds it to the tool's.
  void teach(Profiles& profiles) const;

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
  bool surely_within(const Chunk& chunk, int q, int first) const;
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
