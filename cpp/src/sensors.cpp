#include "sensors.h"

#include <cmath>

#include "sealed.h"

namespace flank {

void Expectations::load(Sections& file, const Setup& setup) {
  const int channels = setup.channels.count;
  lowest = file.floats("sensors.lowest", 1, channels);
  highest = file.floats("sensors.highest", 1, channels);
  rails = file.floats("sensors.rails", 2, channels, Sections::may_be_nan);
  flat = file.floats("sensors.flat", 1, channels, Sections::may_be_infinite);
  ties = file.floats("sensors.ties", 2, channels, Sections::may_be_infinite);
  noisy_idle = file.whole("sensors.noisy_idle", 0, 1);
  signals = file.floats("known.signals", 4, channels, Sections::may_be_infinite);
  context = file.floats("known.context", 2, setup.context.count, Sections::may_be_infinite);
}

flank_reason Expectations::judge_context(const Setup& setup, const float* values) const {
  const int count = setup.context.count;
  flank_reason reason = FLANK_REASON_NONE;
  for (int i = 0; i < count; ++i) {
    if (!std::isfinite(values[i])) return FLANK_REASON_NO_CONTEXT;
    const bool between_categories =
        setup.categories[i].count > 0 && values[i] != std::floor(values[i]);
    if (values[i] < context[i] || values[i] > context[count + i] || between_categories) {
      reason = FLANK_REASON_OUTSIDE_TRAINING;
    }
  }
  return reason;
}

uint32_t Expectations::settings_key(const Setup& setup, const float* values) const {
  const int count = setup.context.count;
  float settings[FLANK_MAX_CONTEXT];
  for (int i = 0; i < count; ++i) settings[i] = std::isinf(context[count + i]) ? 0 : values[i];
  return count ? crc32(reinterpret_cast<const uint8_t*>(settings), count * sizeof(float)) : 0;
}

bool Sensors::look_sound(const Piece& piece, const float* drift) const {
  bool sound = true;
  for (int c = 0; c < channels_; ++c) {
    // Only the sum is sure to show a NaN.
    sound &= (piece.low(c) > expected_->lowest[c] - drift[c]) &
             (piece.high(c) < expected_->highest[c] - drift[c]) & !std::isnan(piece.sum(c));
  }
  return sound;
}

void Sensors::begin() {
  frames_ = pieces_ = 0;
  for (int c = 0; c < channels_; ++c) {
    seen[c] = {0, INFINITY, -INFINITY, 0, 0, 0};
    totals_[c] = flat_frames_[c] = 0;
  }
}

bool Sensors::on_rail(int channel, float level, const float* drift) const {
  // Loose enough for a file saved with fewer digits.
  const auto is = [&](float rail) {
    return std::abs(level + drift[channel] - rail) <= 1e-3f * std::abs(rail);
  };
  return is(expected_->rails[channel]) || is(expected_->rails[channels_ + channel]);
}

int Sensors::take(const Piece& piece, const float* drift) {
  int faulty = -1;
  frames_ += piece.frames;
  ++pieces_;
  for (int c = channels_ - 1; c >= 0; --c) {
    Seen& so_far = seen[c];
    const float low = piece.low(c), high = piece.high(c);
    totals_[c] += piece.total(c);
    so_far.low_ties = so_far.low_ties * float(low >= so_far.low) + float(low <= so_far.low);
    so_far.high_ties = so_far.high_ties * float(high <= so_far.high) + float(high >= so_far.high);
    so_far.low = std::min(so_far.low, low);
    so_far.high = std::max(so_far.high, high);
    if (low != high || on_rail(c, low, drift)) {
      flat_frames_[c] = 0;
      continue;
    }
    flat_frames_[c] = (low == flat_level_[c] ? flat_frames_[c] : 0) + float(piece.frames);
    flat_level_[c] = low;
    so_far.longest_flat = std::max(so_far.longest_flat, flat_frames_[c]);
    if (flat_frames_[c] >= expected_->flat[c]) faulty = c;
  }
  return faulty;
}

int Sensors::finish(const float* drift) {
  int faulty = -1;
  for (int c = channels_ - 1; c >= 0; --c) {
    Seen& cut = seen[c];
    cut.mean = float(totals_[c] / frames_);
    // A saturated channel meets the very same extreme in piece after piece.
    cut.low_ties = on_rail(c, cut.low, drift) ? 0 : cut.low_ties / float(pieces_);
    cut.high_ties = on_rail(c, cut.high, drift) ? 0 : cut.high_ties / float(pieces_);
    if (cut.low_ties >= expected_->ties[c] || cut.high_ties >= expected_->ties[channels_ + c])
      faulty = c;
  }
  return faulty;
}

bool Sensors::like_training() const {
  for (int c = 0; c < channels_; ++c) {
    const auto limit = [&](int row) { return expected_->signals[row * channels_ + c]; };
    const float mean = seen[c].mean, swing = seen[c].high - seen[c].low;
    if (mean < limit(0) || mean > limit(1) || swing < limit(2) || swing > limit(3)) return false;
  }
  return true;
}

}  // namespace flank
