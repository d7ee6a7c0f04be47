// The turning points of a cut.
#include <cmath>

#include "stream.h"

namespace flank {

void Stream::begin_cut() {
  cut_ = {};
  cut_.start = frame_;
  std::copy_n(context_, FLANK_MAX_CONTEXT, cut_.context);
  const uint32_t length = next_length();
  const bool fits = front_end_.begin(length) && setup().cut_length(context_) != 0;
  cut_.problem = model_->expected.judge_context(setup(), context_);
  if (cut_.problem == FLANK_REASON_NONE && !fits) cut_.problem = FLANK_REASON_OUTSIDE_TRAINING;

  segmenter_.begin(length, idle_.drift[std::max(setup().trigger, 0)]);
  idle_.interrupt(length);
  piece_.frames = 0;
  sensors_.begin();
  guard_.begin(length, model_->expected.settings_key(setup(), context_),
               tool_ < 0 ? nullptr : &tools_.history(tool_).profiles,
               tool_ < 0 ? nullptr : tools_.levels(tool_));
  if (frame_ < blind_until_) spoil(blind_reason_);
  if (segmenter_.is_confirmed) confirm_cut();
}

// The cut is counted now, so that nothing which happens to it later can lose the count.
void Stream::confirm_cut() {
  awaited_ = empty_moves_ = 0;
  hidden_.reset();
  if (!cut_.spoiled) fault_until_ = 0;
  count_cuts(1);
  if (tool_ < 0) return;
  // The advice to change that a lower limit brought holds from here on, as a cut's would.
  const flank_wear before = advice_now(tool_);
  tools_[tool_].must_change |=
      before.advice == FLANK_ADVICE_CHANGE && before.reason == FLANK_REASON_LIMIT;
  const bool on_time =
      tools_.clocks(tool_).follow(model_->clocks, tools_[tool_].cuts, cut_.context);
  if (!on_time && cut_.problem == FLANK_REASON_NONE) cut_.problem = FLANK_REASON_BAD_CLOCK;
  if (cut_.problem == FLANK_REASON_NONE) {
    network_.begin(tools_[tool_].cuts, cut_.context, tools_.features(tool_),
                   tools_.history(tool_).earlier);
  }
}

void Stream::spoil(flank_reason reason) {
  if (!cut_.spoiled) cut_.problem = reason;
  cut_.spoiled = true;
}

// Takes a flat or saturated channel, or -1.
void Stream::spoil_if_stuck(int channel) {
  // After a breakage, a channel with nothing to show is no fault.
  if (channel < 0 || cut_.alarms & (FLANK_ALARM_BREAKAGE | FLANK_ALARM_MISSING_TOOL)) return;
  raise(FLANK_ALARM_SENSOR_FAULT, channel, frame_ - 1);
  spoil(FLANK_REASON_SENSOR_FAULT);
}

// A cut that starts at this frame, or before, may have started unseen.
void Stream::spoil_starts_until(uint64_t frame, flank_reason reason) {
  blind_until_ = frame + 1;
  blind_reason_ = reason;
}

void Stream::turn(Segmenter::Turn turn) {
  switch (turn) {
    case Segmenter::none:
      break;
    case Segmenter::confirmed:
      confirm_cut();
      break;
    case Segmenter::amplifier_reset:
      idle_.forget();
      [[fallthrough]];
    case Segmenter::blip:
      segmenter_.phase = Segmenter::idle;
      break;
    case Segmenter::pause:
      segmenter_.phase = Segmenter::paused;
      cut_.guarded_from = segmenter_.position + kLookBack;
      break;
    case Segmenter::window_end:
      end_window(FLANK_REASON_NONE);
      if (!setup().has_trigger()) end_cut(false);
      break;
    case Segmenter::short_cut:
      end_window(FLANK_REASON_SHORT_CUT);
      end_cut(false);
      break;
    case Segmenter::tail_end:
      end_cut(true);
      break;
  }
}

void Stream::end_window(flank_reason problem) {
  cut_.end = frame_;
  cut_.length_and_quiet[0] = float(segmenter_.length);
  cut_.length_and_quiet[1] = segmenter_.longest_quiet_share();
  if (problem != FLANK_REASON_NONE) spoil(problem);
  if (!cut_.spoiled) spoil_if_stuck(sensors_.finish(idle_.drift));
  report_cut(assess(), cut_.start, cut_.end);
  segmenter_.phase = Segmenter::tail;
}

flank_wear Stream::assess() {
  if (tool_ < 0) return unknown_wear(no_tool_);
  if (cut_.problem != FLANK_REASON_NONE) return unknown_wear(cut_.problem);
  if (model_->head.kind == Head::none) {
    return unknown_wear(cut_.alarms ? FLANK_REASON_ALARM : FLANK_REASON_NO_NETWORK);
  }
  flank_wear wear = unknown_wear(FLANK_REASON_OUTSIDE_TRAINING);
  if (!sensors_.like_training()) return wear;
  front_end_.finish(network_.features());
  if (!network_.finish(wear)) return wear;

  advise(model_->calibration, limit_now(), warning, tools_[tool_].cuts, wear);
  // What is left of a broken cut must not pass for wear, which relearning could not lift.
  if (cut_.alarms & FLANK_ALARM_BREAKAGE) wear.advice = FLANK_ADVICE_UNKNOWN;
  if (cut_.alarms) {
    doubt(wear, FLANK_REASON_ALARM);
  } else {
    tools_.remember(tool_, network_.features());
  }
  return wear;
}

void Stream::end_cut(bool at_rest) {
  segmenter_.phase = Segmenter::idle;
  opened_at_ = UINT64_MAX;
  if (cut_.left_over) return;
  guard_.finish(at_rest);
  if (tool_ >= 0 && !cut_.spoiled && !cut_.alarms && !tools_[tool_].is_broken) {
    guard_.teach(tools_.history(tool_).profiles, tools_.levels(tool_));
  }
  if (trace_) emit(FLANK_EVENT_TRACE, cut_.start, cut_.end).wear.reason = cut_.problem;
}

void Stream::interrupt() {
  if (!is_cutting()) return;
  if (!segmenter_.is_confirmed) return turn(Segmenter::blip);
  if (in_window()) end_window(FLANK_REASON_INTERRUPTED);
  end_cut(false);
}

}  // namespace flank
