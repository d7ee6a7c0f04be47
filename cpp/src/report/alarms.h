// Which alarms stand. A sensor fault clears by itself; the others latch.
#pragma once

#include "flank.h"
#include "stream/spans.h"

namespace flank {

class Alarms {
 public:
  Alarms() = default;
  explicit Alarms(int latched) : latched_(latched) {}

  // True if it is news: the first of its kind in a cut, or between cuts in a spell of bad frames.
  bool raise(flank_alarm kind, uint64_t frame, uint32_t cut_length, bool is_cutting) {
    const bool is_fault = kind == FLANK_ALARM_SENSOR_FAULT;
    const bool is_news = is_cutting ? !(in_cut_ & kind) : !is_fault || frame >= fault_until_;
    if (is_fault) fault_until_ = frame + span::fault(cut_length);
    if (!is_fault) latched_ |= kind;
    if (is_cutting) in_cut_ |= kind;
    return is_news;
  }

  void begin_cut() { in_cut_ = 0; }
  void acknowledge() { latched_ = 0; }
  void end_fault() { fault_until_ = 0; }

  int latched() const { return latched_; }
  int in_cut() const { return in_cut_; }
  bool has_fault(uint64_t frame, bool is_cutting) const {
    return frame < fault_until_ || (is_cutting && in_cut_ & FLANK_ALARM_SENSOR_FAULT);
  }

 private:
  int latched_ = 0, in_cut_ = 0;
  uint64_t fault_until_ = 0;
};

}  // namespace flank
