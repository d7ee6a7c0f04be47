// The path of a frame.
#include "stream.h"

#include <cmath>

namespace flank {

void Stream::place(Arena& arena, size_t most_tools, bool trace) {
  trace_ = trace;
  tools_.place_counts(arena, most_tools);
  std::fill_n(context_, FLANK_MAX_CONTEXT, NAN);
}

void Stream::place_model(Arena& arena, const flank_model& model) {
  model_ = &model;
  const Kernels& kernels = *model.kernels;
  segmenter_.attach(model.setup);
  sensors_.attach(model.setup, model.expected);
  piece_.place(arena, model.setup, kernels, model.encoders.kind == Encoders::envelope,
               model.guard.present);
  guard_.place(arena, model.setup, model.guard, kernels, trace_);
  front_end_.place(arena, model.setup, model.encoders, kernels, trace_);
  network_.place(arena, model.setup, model.head, kernels);
  tools_.place_histories(arena, model);
}

void Stream::start_model() {
  for (int tool = 0; tool < tools_.count; ++tool) tools_.clear_history(tool);
  idle_.interrupt(next_length());
}

void Stream::carry_over_from(const flank_model& old) {
  idle_.move(old.setup, setup());
  hidden_.reset();
  const Calibration& calibration = model_->calibration;
  if (std::strcmp(calibration.target, old.calibration.target) != 0 || !calibration.allows(limit))
    limit = NAN;
}

uint32_t Stream::next_length() const {
  const uint32_t length = setup().cut_length(context_);
  return length ? length : setup().samples;
}

size_t Stream::process(const float* samples, size_t frames) {
  frames_came_ = true;
  may_be_silent_ = false;
  size_t done = 0;
  while (done < frames && !has_event()) {
    const float* next = samples + done * setup().channels.count;
    const int count = int(std::min<size_t>(frames - done, 1 << 20));
    if (!gate_open_) {
      done += wait(count);
    } else if (segmenter_.phase == Segmenter::idle) {
      done += watch_idle(next, count);
    } else if (segmenter_.phase == Segmenter::paused) {
      done += watch_pause(next, count);
    } else {
      done += follow_cut(next, count);
    }
  }
  return done;
}

int Stream::watch_idle(const float* samples, int frames) {
  const int channels = setup().channels.count;
  int done = 0;
  for (; done < frames && !has_event(); ++done, ++frame_, samples += channels) {
    const int unsound = model_->expected.unsound(samples, channels);
    if (setup().has_trigger() && watch_trigger(samples, unsound < 0)) {
      begin_cut();
      break;
    }
    if (unsound >= 0) raise(FLANK_ALARM_SENSOR_FAULT, unsound, frame_);
    // Without a trigger, frames outside a window may well be under load.
    if (unsound < 0 && setup().has_trigger() && idle_.add(setup(), samples)) look_for_hidden_cut();
    if (awaited_ > 0 && --awaited_ == 0) raise(FLANK_ALARM_MISSING_TOOL, setup().trigger, frame_);
  }
  return done;
}

// True if a cut starts at this idle frame.
bool Stream::watch_trigger(const float* frame, bool sound) {
  const Expectations& expected = model_->expected;
  const int trigger = setup().trigger;
  const float sample = frame[trigger];
  sound = sound || expected.is_sound(trigger, sample);

  // A new stream keeps the old one's drift only if it starts where that one idled.
  if (after_break_) {
    const float from_training = sample - setup().idle[trigger];
    const bool drifted = setup().direction * idle_.drift[trigger] > 0 &&
                         std::abs(from_training - idle_.drift[trigger]) < std::abs(from_training);
    if (!drifted) idle_.forget();
    after_break_ = false;
  }

  bool stuck = expected.noisy_idle && sample == last_frame_[trigger];
  if (stuck) {
    // Every channel at rest and still is an amplifier held in reset, not a broken cable.
    const int channels = setup().channels.count;
    stuck = std::abs(sample - setup().idle[trigger]) > setup().idle_band[trigger] ||
            !std::equal(frame, frame + channels, last_frame_);
    std::copy_n(frame, channels, last_frame_);
  }
  last_frame_[trigger] = sample;

  if (sound && segmenter_.crosses(sample - idle_.drift[trigger])) {
    blind_ = 0;
    return true;
  }
  if (sound) segmenter_.pass(sample - idle_.drift[trigger]);
  if (sound && !stuck) {
    blind_ = 0;
    return false;
  }

  const uint64_t length = next_length();
  if (++blind_ >= length || !sound) {
    raise(FLANK_ALARM_SENSOR_FAULT, trigger, frame_);
    spoil_starts_until(frame_ + 1, FLANK_REASON_SENSOR_FAULT);
  }
  // Blind for a cut's length: one is taken to have been made. For much longer, nobody knows.
  if (blind_ == length) report_unseen_cut(FLANK_REASON_SENSOR_FAULT);
  if (blind_ == 3 * length) doubt_count();
  return false;
}

void Stream::look_for_hidden_cut() {
  const HiddenCuts::Finding finding = hidden_.take(setup(), model_->guard, idle_.means[0],
                                                   idle_.drift, idle_.block_frames, next_length());
  if (finding == HiddenCuts::under_way) doubt_tool(FLANK_REASON_NO_TRIGGER);
  if (finding == HiddenCuts::made) report_unseen_cut(FLANK_REASON_NO_TRIGGER);
}

int Stream::watch_pause(const float* samples, int frames) {
  const int trigger = setup().trigger;
  int quiet = 0;
  // Frames after the wait has run out are not this cut's, so it is enough to look a little ahead.
  frames = std::min(frames, kPieceFrames);
  while (trigger >= 0 && quiet < frames &&
         !segmenter_.crosses(samples[quiet * setup().channels.count + trigger] -
                             idle_.drift[trigger])) {
    ++quiet;
  }
  if (quiet > 0) return wait(quiet);
  segmenter_.phase = Segmenter::window;
  return 0;
}

int Stream::wait(int frames) {
  const Segmenter::Scan scan =
      is_cutting() ? segmenter_.wait(frames) : Segmenter::Scan{frames, Segmenter::none};
  frame_ += scan.frames;
  // The moving mean must not reach back across frames that it never saw.
  cut_.guarded_from = segmenter_.position + kLookBack;
  turn(scan.turn);
  return scan.frames;
}

int Stream::follow_cut(const float* samples, int frames) {
  const uint64_t position = segmenter_.position;
  if (piece_.frames == 0) {
    cut_.piece_end = std::min(position + kPieceFrames, guard_.start_piece(position));
    if (in_window()) cut_.piece_end = std::min(cut_.piece_end, front_end_.start_piece(position));
  }
  frames = int(std::min<uint64_t>(frames, cut_.piece_end - position));
  // Staging far past a bad frame or a confirmation would be wasted, as the run ends at either.
  if (cut_.spoiled || !segmenter_.is_confirmed) frames = std::min(frames, 24);
  if (position == 0) frames = 1;
  piece_.stage(samples, frames, idle_.drift);
  if (sensors_.look_sound(piece_, idle_.drift)) {
    blind_ = 0;
  } else {
    frames = keep_sound(samples, frames);
  }
  if (position == 0) piece_.extend_back();

  const int trigger = std::max(setup().trigger, 0);
  const bool was_confirmed = segmenter_.is_confirmed;
  const Segmenter::Scan scan = segmenter_.scan(piece_.values(trigger, piece_.frames), kQuad, frames,
                                               piece_.low(trigger), piece_.high(trigger));
  if (was_confirmed && !cut_.spoiled) guard_frames(scan.frames, position);
  piece_.frames += scan.frames;
  frame_ += scan.frames;
  if (segmenter_.position == cut_.piece_end) finish_piece(cut_.piece_end);
  turn(scan.turn);

  // The load may have ended and come again while the trigger channel was held.
  if (segmenter_.phase == Segmenter::tail && blind_ >= segmenter_.length / 4) end_cut(false);
  return scan.frames;
}

// Returns how many of the staged frames can be used: the sound ones before the first that is not,
// or else that one alone, mended with the frame before it.
int Stream::keep_sound(const float* samples, int frames) {
  const Expectations& expected = model_->expected;
  const int channels = setup().channels.count, first = piece_.frames;
  int sound = 0;
  while (sound < frames && expected.unsound(samples + sound * channels, channels) < 0) ++sound;
  if (sound > 0) {
    blind_ = 0;
    piece_.summarise(first, sound);
    return sound;
  }
  raise(FLANK_ALARM_SENSOR_FAULT, expected.unsound(samples, channels), frame_);
  spoil(FLANK_REASON_SENSOR_FAULT);
  const uint64_t was_blind = blind_;
  blind_ = 0;
  for (int c = 0; c < channels; ++c) {
    if (expected.is_sound(c, samples[c])) continue;
    *piece_.values(c, first) = *piece_.values(c, first - 1);
    if (c == setup().trigger && !in_window()) blind_ = was_blind + 1;
  }
  piece_.summarise(first, 1);
  return 1;
}

void Stream::guard_frames(int count, uint64_t position) {
  const int unguarded =
      int(std::min<uint64_t>(count, cut_.guarded_from - std::min(cut_.guarded_from, position)));
  Guard::Alarm alarms[3];
  const int found =
      guard_.check(piece_, piece_.frames + unguarded, count - unguarded, cut_.alarms, alarms);
  for (int i = 0; i < found; ++i) {
    raise(alarms[i].kind, alarms[i].channel, frame_ + (alarms[i].frame - piece_.frames));
  }
}

void Stream::finish_piece(uint64_t end) {
  if (!cut_.spoiled) {
    const uint64_t position = end - piece_.frames;
    piece_.complete();
    guard_.take(piece_);
    if (in_window()) {
      if (cut_.problem == FLANK_REASON_NONE) front_end_.take(piece_, position);
      if (position > 0) network_.catch_up();
      spoil_if_stuck(sensors_.take(piece_, idle_.drift));
    }
  }
  piece_.next();
}

}  // namespace flank
