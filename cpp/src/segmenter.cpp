#include "segmenter.h"

#include <algorithm>
#include <cmath>

namespace flank {

void Segmenter::begin(uint32_t cut_length, float drift) {
  phase = window;
  length = cut_length;
  position = quiet_ = under_threshold_ = longest_quiet_ = waited_ = 0;
  hold_ = std::max(3u, length / 50);
  blip_ = std::min(std::max(6u, length / 250), length / 4);
  too_quiet_ = std::max(hold_, uint32_t(setup_->short_share * float(length)));
  is_confirmed = !setup_->has_trigger();
  drift_ = drift;
  // When drift has carried the threshold towards the true idle level, a reset steps across it.
  may_be_reset_ = !is_confirmed && setup_->direction * drift < 0 && rising_ <= blip_;
  // An entry that was already on its way up is less likely to be a blip.
  loaded_ = may_be_reset_ ? 0 : std::min<uint64_t>(rising_, blip_ / 2);
  rising_ = 0;
}

void Segmenter::resume_in_tail(uint32_t cut_length) {
  begin(cut_length, 0);
  phase = tail;
  is_confirmed = true;
}

Segmenter::Turn Segmenter::scan_unconfirmed(float sample) {
  const bool at_zero = may_be_reset_ && std::abs(load(sample + drift_)) < release();
  const bool loaded = load(sample) > release() && !at_zero;
  loaded_ += loaded;
  quiet_ = loaded ? 0 : quiet_ + 1;
  if (loaded_ == blip_) return confirmed;
  // A real entry passes through the old idle level too, so a reset must stay there for longer.
  if (quiet_ < (at_zero ? std::max(hold_, 3 * blip_) : hold_) && position < length / 2) return none;
  return at_zero ? amplifier_reset : blip;
}

Segmenter::Turn Segmenter::scan_window(float sample) {
  quiet_ = load(sample) > release() ? 0 : quiet_ + 1;
  longest_quiet_ = std::max(longest_quiet_, quiet_);
  if (quiet_ > 0 && setup_->retract > 0) return pause;
  return quiet_ >= too_quiet_ ? short_cut : none;
}

Segmenter::Turn Segmenter::scan_tail(float sample) {
  quiet_ = load(sample) > release() ? 0 : quiet_ + 1;
  under_threshold_ = crosses(sample) ? 0 : under_threshold_ + 1;
  // The second way out is for an idle level that moved during the cut.
  const bool over = quiet_ >= hold_ || under_threshold_ >= length;
  return over && under_threshold_ >= setup_->retract ? tail_end : none;
}

Segmenter::Scan Segmenter::scan(const float* samples, int stride, int count, float low,
                                float high) {
  Scan scan{0, none};
  if (!setup_->has_trigger() || (is_confirmed && crosses(low) && crosses(high))) {
    scan.frames = count;
    position += count;
    quiet_ = under_threshold_ = 0;
  }
  while (scan.frames < count && scan.turn == none) {
    const float sample = samples[stride * scan.frames++];
    ++position;
    scan.turn = !is_confirmed     ? scan_unconfirmed(sample)
                : phase == window ? scan_window(sample)
                                  : scan_tail(sample);
  }
  if (scan.turn == confirmed) is_confirmed = true;
  if (scan.turn == pause) waited_ = 0;
  if (phase == window && position == length && scan.turn != short_cut) {
    scan.turn = window_end;
    quiet_ = 0;
  }
  return scan;
}

Segmenter::Scan Segmenter::wait(int count) {
  if (!is_confirmed) return {0, blip};
  if (phase == window) {
    waited_ = 0;
    return {0, pause};
  }
  uint64_t& waited = phase == tail ? under_threshold_ : waited_;
  const uint64_t left = setup_->retract - std::min<uint64_t>(waited, setup_->retract);
  const int frames = int(std::min<uint64_t>(count, left));
  waited += frames;
  if (uint64_t(frames) < left) return {frames, none};
  return {frames, phase == tail ? tail_end : short_cut};
}

uint64_t Segmenter::skip(uint64_t count) {
  const uint64_t within = phase == idle || phase == tail ? 0 : std::min(count, length - position);
  position += within;
  return count - within;
}

}  // namespace flank
