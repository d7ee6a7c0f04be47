// One tool's wear, from all the evidence so far: its cuts, and readings under a microscope.
#pragma once

#include <utility>

#include "wear/belief.h"
#include "wear/pass_through.h"

namespace flank {

class Tracker {
 public:
  Tracker() = default;
  explicit Tracker(const Calibration& calibration)
      : model_(&calibration), belief_(calibration), passed_(calibration) {}

  // Also for a cut that told nothing, which still ages the tool.
  void take_cut(uint32_t cut, const Evidence& evidence, const Limits& limits);

  // False if it is refused.
  bool take_reading(uint32_t cut, float wear_mm, const Limits& limits);

  // Until the next sound cut or reading. True if that is news.
  bool withdraw_advice(flank_reason reason) { return std::exchange(problem_, reason) != reason; }

  flank_wear wear(const Limits& limits) const;
  bool is_blank() const { return cut_ == 0 && read_at_ < 0; }

  template <typename File>
  void fields(File& file) {
    file.whole("problem", problem_, 0, kLastReason);
    file.whole("has_estimate", has_estimate_);
    file.whole("is_garbled", is_garbled_);
    file.reals("refused", &refused_, 1);
    file.whole("cut", cut_);
    file.whole("read_at", read_at_, -1);
    file.whole("left_training", has_left_training_);
    model_->has_filter ? belief_.fields(file) : passed_.fields(file);
  }

 private:
  flank_wear believed(const Limits& limits) const {
    return model_->has_filter ? belief_.wear(limits) : passed_.wear(limits);
  }

  bool is_past_training(const flank_wear& wear) const {
    return wear.estimate > model_->most_measured;
  }
  bool is_out_of_reach(const flank_wear& wear, const Limits& limits) const;

  const Calibration* model_;
  uint32_t cut_ = 0;
  int64_t read_at_ = -1;            // the cut after which it was last measured
  bool has_left_training_ = false;  // only a reading brings it back
  int32_t problem_ = FLANK_REASON_NO_CUT_YET;
  bool has_estimate_ = false, is_garbled_ = false;
  float refused_ = NAN;  // the last reading, as too low
  Belief belief_;
  PassThrough passed_;
};

}  // namespace flank
