// How far an edge's load has risen, which is all that tells its wear without a model.
#pragma once

#include <utility>

#include "guard/learner.h"
#include "wear/advice.h"

namespace flank {

class LoadTrend {
 public:
  // `operation` is any number that tells it from the others.
  void take(const Verdict& verdict, uint32_t operation, bool was_learning, bool was_too_slow) {
    was_too_slow_ = was_too_slow;
    last_ = verdict.load;
    warning_ = verdict.warning;
    was_learning_ = was_learning;
    const float load = last_;
    if (was_learning || std::isnan(load)) return;
    if (operation == highest_in_) {
      highest_ = load;
    } else if (operation == second_in_ || !(load < second_)) {
      second_ = load, second_in_ = operation;
    }
    if (second_ > highest_ || std::isnan(highest_))
      std::swap(highest_, second_), std::swap(highest_in_, second_in_);
  }

  float last() const { return last_; }
  int32_t warning() const { return warning_; }
  // Loads that begin now, in another operation, are no longer those of a new edge.
  bool has_risen() const { return highest_ > kRisen; }
  bool was_learning() const { return was_learning_; }

  // For a sound cut that no model judged.
  void advise_by(float limit, flank_wear& wear) const {
    constexpr float kSoon = 0.8f;  // of the way to the limit
    if (was_learning_) wear.reason = FLANK_REASON_LEARNING;
    if (was_learning_ || std::isnan(limit)) return;
    const flank_reason no_load = was_too_slow_ ? FLANK_REASON_OVERRIDE : FLANK_REASON_NO_FIRST_CUTS;
    if (!(highest_ >= 1 + kSoon * (limit - 1)))
      return std::isnan(last_) ? advise(wear, FLANK_ADVICE_UNKNOWN, no_load)
                               : advise(wear, FLANK_ADVICE_CONTINUE, FLANK_REASON_NONE);
    advise(wear, highest_ < limit ? FLANK_ADVICE_CHANGE_SOON : FLANK_ADVICE_CHANGE,
           FLANK_REASON_LIMIT);
  }

  template <typename File>
  void fields(File& file) {
    file.reals("load.last", &last_, 1);
    file.reals("load.highest", &highest_, 1);
    file.whole("load.highest_in", highest_in_);
    file.reals("load.second", &second_, 1);
    file.whole("load.second_in", second_in_);
    file.whole("load.was_learning", was_learning_);
    file.whole("load.was_too_slow", was_too_slow_);
    file.whole("warning", warning_, 0, FLANK_WARNING_SHAPE);
  }

 private:
  static constexpr float kRisen = 1.1f;

  float last_ = NAN, highest_ = NAN;  // the highest of its operations' latest loads
  float second_ = NAN;                // the next highest, for when that one dips
  uint32_t highest_in_ = 0, second_in_ = 0;
  int32_t warning_ = FLANK_WARNING_NONE;
  bool was_learning_ = false, was_too_slow_ = false;
};

}  // namespace flank
