// What the filter's estimate comes to: an interval, the cuts that are left, and advice.
#pragma once

#include "wear/advice.h"
#include "wear/evidence.h"

namespace flank {

class Belief {
 public:
  Belief() = default;
  explicit Belief(const Calibration& calibration)
      : model_(&calibration), filter_(calibration.filter), pace_(calibration.belief.usual_pace) {}

  void take_cut(uint32_t cut, const Evidence& evidence, float limit);
  void take_reading(uint32_t cut, float wear_mm);
  flank_wear wear(const Limits& limits) const;

  template <typename File>
  void fields(File& file) {
    filter_.fields(file);
    file.whole("belief.cut", cut_);
    file.whole("belief.read_at", read_at_, -1);
    file.whole("belief.is_joined", is_joined_);
    file.reals("belief.odd_start", &odd_start_, 1);
    file.reals("belief.pace", &pace_, 1);
    file.reals("belief.damage", &damage_, 1);
    file.reals("belief.left", &left_, 1);
    file.reals("belief.left_until", &left_until_, 1);
    file.require(std::isfinite(pace_ + damage_ + odd_start_) && damage_ >= 0 && read_at_ <= cut_);
  }

 private:
  enum Footing { kFromNew, kJoined, kMeasured };

  Footing footing() const { return read_at_ > 0 ? kMeasured : is_joined_ ? kJoined : kFromNew; }
  // That a new edge is unworn is no news.
  bool has_reading() const { return read_at_ > 0 || (read_at_ == 0 && is_joined_); }
  double deviation() const;
  double safe_count(float limit) const;
  bool goes_by_count() const { return model_->belief.by_count && !has_reading(); }
  void follow_loads(const Evidence& evidence, double cuts, bool is_run_in);
  bool is_due(float limit) const;
  double cuts_left(float limit) const;
  flank_reason why_unknown() const;

  const Calibration* model_;
  Filter filter_;
  uint32_t cut_ = 0;
  int64_t read_at_ = -1;  // the cut after which it was last measured
  bool is_joined_ = false;
  float odd_start_ = 0;     // how far its first load was from the usual one in training
  double pace_;             // wear in a cut, smoothed
  double damage_ = 0;       // the wear that sudden rises in load may stand for
  double left_ = 0;         // cuts, smoothed
  float left_until_ = NAN;  // the limit which that is for
};

}  // namespace flank
