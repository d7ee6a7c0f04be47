// The actual feed over the programmed one, and how far the load may still lag behind it.
#pragma once

#include <algorithm>
#include <cstdint>

namespace flank {

// Position in a cut counts frames at the programmed feed, in fixed point: sums of it are exact.
constexpr int kFractionBits = 16;
constexpr uint32_t kWholeFrame = 1 << kFractionBits;
constexpr uint64_t kEndless = 1ull << 47;  // a position that is never reached

class Feed {
 public:
  // What the feeds of late may have done to the load.
  struct Span {
    float least_gain = 1, usual_gain = 1, most_gain = 1, step_gain = 1;
    float crawl_gain = 1;  // the most that the present feed leaves of the load
    bool has_risen = false, has_fallen = false;
    bool may_unload = false;  // so slow that the load may be gone
    bool crawls = false;      // that slow, but moving and settled, so some load must be left
  };

  void set_lag(float seconds) { lag_s_ = seconds; }
  // The load is given time to follow, which depends on the `length` of a cut.
  void set(float share, double rate_hz, uint32_t length);

  // The load shows that the feed is not held. So take it as programmed, until the cut is over.
  void disbelieve(bool does);

  // How many of `frames` may be taken before the feed must hear of them.
  int until_settled(int frames) const {
    return settling_ ? int(std::min<uint64_t>(frames, settling_)) : frames;
  }
  void pass(uint64_t frames) {
    if (settling_ > 0 && (settling_ -= std::min(frames, settling_)) == 0) settle();
  }

  uint32_t step() const { return step_; }  // of position, in a frame
  bool is_held() const { return step_ == 0; }
  bool is_settled() const { return settling_ == 0; }
  bool is_as_programmed() const { return step_ == kWholeFrame && is_settled(); }
  const Span& span() const { return span_; }
  uint32_t changes() const { return changes_; }           // of the span
  float to_programmed() const { return to_programmed_; }  // times a load
  float stray() const { return stray_; }                  // the size of its logarithm

 private:
  void follow(float share, uint64_t settling);
  void settle();
  void find_span();

  uint32_t step_ = kWholeFrame, changes_ = 0;
  uint64_t settling_ = 0;  // frames
  Span span_;
  float to_programmed_ = 1, stray_ = 0;
  float given_ = 1, share_ = 1, least_ = 1, most_ = 1;
  float lag_s_ = 0.07f;
  bool is_disbelieved_ = false;
};

}  // namespace flank
