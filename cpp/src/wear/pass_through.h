// For a model without a filter: the network's last answer is the estimate, or the wear state.
#pragma once

#include "wear/advice.h"
#include "wear/evidence.h"

namespace flank {

class PassThrough {
 public:
  PassThrough() = default;
  explicit PassThrough(const Calibration& calibration) : model_(&calibration) {}

  void take_cut(uint32_t cut, const Evidence& evidence);
  // Later estimates are moved by as much as the reading differs from the last one.
  void take_reading(uint32_t cut, float wear_mm);
  flank_wear wear(const Limits& limits) const;

  template <typename File>
  void fields(File& file) {
    file.whole("last.cut", cut_);
    file.reals("last.output", &output_, 1);
    file.reals("last.reading", &reading_, 1);
    file.reals("last.offset", &offset_, 1);
    file.whole("last.wear_state", state_, -1, model_->states - 1);
    file.reals("last.probabilities", probabilities_, FLANK_MAX_STATES);
    file.require(std::isfinite(offset_));  // or else every estimate from here on is 0
  }

 private:
  flank_wear wear_state() const;

  const Calibration* model_;
  uint32_t cut_ = 0;
  float output_ = NAN, reading_ = NAN, offset_ = 0;  // a reading holds until the next cut
  int state_ = -1;
  float probabilities_[FLANK_MAX_STATES] = {};
};

}  // namespace flank
