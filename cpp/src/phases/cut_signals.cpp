#include "phases/cut_signals.h"

namespace flank {

void CutSignals::place(Arena& arena, const flank_model& model, bool trace) {
  const Kernels& kernels = *model.kernels;
  keeps_trace_ = trace;
  sensors_.attach(model.setup, model.sensors);
  chunk_.place(arena, model.setup, kernels, model.encoders.is_binned(), model.guard.present);
  guard_.place(arena, model.setup, model.guard, kernels, trace);
  estimator_.place(arena, model.setup, model.encoders, model.head, kernels, trace);
}

void CutSignals::begin(bool follows_on) {
  const Context& context = spindle_.context;
  const SensorLimits& limits = spindle_.model->sensors;
  const Tool* tool = spindle_.tools.current();
  std::copy_n(context.values(), FLANK_MAX_CONTEXT, context_);
  const bool fits = estimator_.front_end().begin(context.length()) && context.gives_length();
  problem_ = limits.judge_context(spindle_.setup(), context_);
  if (problem_ == FLANK_REASON_NONE && !fits) problem_ = FLANK_REASON_OUTSIDE_TRAINING;
  knows_age_ = problem_ == FLANK_REASON_NONE;
  is_spoiled_ = false;
  guarded_from_ = chunk_.frames = 0;
  sensors_.begin(follows_on);
  guard_.begin(context.length(), limits.settings_key(spindle_.setup(), context_),
               tool ? &tool->history().profiles : nullptr);
}

void CutSignals::confirm(Tool& tool) {
  History& history = tool.edit_history();
  const bool is_on_time = history.clocks.follow(spindle_.model->clocks, tool.cuts(), context_);
  if (problem_ == FLANK_REASON_NONE && !is_on_time) problem_ = FLANK_REASON_BAD_CLOCK;
  knows_age_ &= is_on_time;
  if (knows_age_) estimator_.begin(tool.cuts(), context_, history.earlier);
}

void CutSignals::spoil(flank_reason reason) {
  if (!is_spoiled_) problem_ = reason;
  is_spoiled_ = true;
}

void CutSignals::lose_frames() {
  spoil(FLANK_REASON_GAP);
  chunk_.next();
}

Segmenter::Scan CutSignals::follow(const float* samples, int frames) {
  // Staging far past a bad frame or a confirmation would be wasted, as the run ends at either.
  constexpr int kShortRun = 24;
  Segmenter& segmenter = spindle_.segmenter;
  const uint64_t position = segmenter.position();
  if (chunk_.frames == 0) {
    chunk_end_ = std::min(position + kChunkFrames, guard_.start_chunk(position));
    if (segmenter.in_window())
      chunk_end_ = std::min(chunk_end_, estimator_.front_end().start_chunk(position));
  }
  frames = int(std::min<uint64_t>(frames, chunk_end_ - position));
  if (is_spoiled_ || !segmenter.is_confirmed()) frames = std::min(frames, kShortRun);
  if (position == 0) frames = 1;

  chunk_.stage(samples, frames, spindle_.drift.levels());
  if (sensors_.look_sound(chunk_, spindle_.drift.levels())) {
    spindle_.watchdog.note_trigger(true);
  } else {
    frames = keep_sound(samples, frames);
  }
  if (position == 0) chunk_.extend_back();

  const int lead = spindle_.setup().leading_channel();
  const Segmenter::Scan scan = segmenter.scan(chunk_.values(lead, chunk_.frames), kQuad, frames,
                                              chunk_.low(lead), chunk_.high(lead));
  if (segmenter.is_confirmed() && !is_spoiled_) guard(scan.frames, position);
  chunk_.frames += scan.frames;
  spindle_.frame += scan.frames;
  if (segmenter.position() == chunk_end_) finish_chunk();
  return scan;
}

// Returns how many of the staged frames can be used: the sound ones before the first that is not,
// or else that one alone, mended with the frame before it.
int CutSignals::keep_sound(const float* samples, int frames) {
  const SensorLimits& limits = spindle_.model->sensors;
  const int channels = spindle_.setup().channels.count, first = chunk_.frames;
  int sound = 0;
  while (sound < frames && limits.unsound(samples + sound * channels, channels) < 0) ++sound;
  bool trigger_tells = true;
  if (sound == 0) {
    spindle_.raise(FLANK_ALARM_SENSOR_FAULT, limits.unsound(samples, channels), spindle_.frame);
    spoil(FLANK_REASON_SENSOR_FAULT);
    for (int c = 0; c < channels; ++c) {
      if (limits.is_sound(c, samples[c])) continue;
      *chunk_.values(c, first) = *chunk_.values(c, first - 1);
      trigger_tells &= c != spindle_.setup().trigger || spindle_.segmenter.in_window();
    }
  }
  spindle_.watchdog.note_trigger(trigger_tells);
  chunk_.summarise(first, std::max(sound, 1));
  return std::max(sound, 1);
}

void CutSignals::guard(int count, uint64_t position) {
  const int unguarded =
      int(std::min<uint64_t>(count, guarded_from_ - std::min(guarded_from_, position)));
  Guard::Alarm alarms[3];
  const int found = guard_.check(chunk_, chunk_.frames + unguarded, count - unguarded,
                                 spindle_.alarms.in_cut(), alarms);
  for (const Guard::Alarm* alarm = alarms; alarm < alarms + found; ++alarm)
    spindle_.raise(alarm->kind, alarm->channel, spindle_.frame + (alarm->frame - chunk_.frames));
}

void CutSignals::finish_chunk() {
  if (!is_spoiled_) {
    const uint64_t position = chunk_end_ - chunk_.frames;
    chunk_.complete();
    guard_.take(chunk_);
    if (spindle_.segmenter.in_window()) {
      if (problem_ == FLANK_REASON_NONE) estimator_.front_end().take(chunk_, position);
      if (position > 0) estimator_.catch_up();
      spoil_if_stuck(sensors_.take(chunk_, spindle_.drift.levels()));
    }
  }
  chunk_.next();
}

// Takes a flat or saturated channel, or -1.
void CutSignals::spoil_if_stuck(int channel) {
  // After a breakage, a channel with nothing to show is no fault.
  if (channel < 0 || spindle_.alarms.in_cut() & (FLANK_ALARM_BREAKAGE | FLANK_ALARM_MISSING_TOOL))
    return;
  spindle_.raise(FLANK_ALARM_SENSOR_FAULT, channel, spindle_.frame - 1);
  spoil(FLANK_REASON_SENSOR_FAULT);
}

Evidence CutSignals::finish_window(Tool* tool) {
  length_and_quiet_[0] = float(spindle_.segmenter.length());
  length_and_quiet_[1] = spindle_.segmenter.longest_quiet_share();
  if (!is_spoiled_) spoil_if_stuck(sensors_.finish(spindle_.drift.levels()));
  Evidence evidence = tool && knows_age_ ? estimate(*tool) : Evidence(problem_);
  evidence.is_garbled = spindle_.alarms.in_cut() & FLANK_ALARM_BREAKAGE;
  outputs_[0] = evidence.output, outputs_[1] = evidence.joined_output;
  return evidence;
}

Evidence CutSignals::estimate(Tool& tool) {
  const bool has_alarmed = spindle_.alarms.in_cut();
  if (problem_ != FLANK_REASON_NONE) return estimator_.finish_without_signals(problem_);
  if (spindle_.model->head.kind == HeadWeights::none)
    return Evidence(has_alarmed ? FLANK_REASON_ALARM : FLANK_REASON_NO_NETWORK);
  if (!sensors_.like_training())
    return estimator_.finish_without_signals(FLANK_REASON_OUTSIDE_TRAINING);
  return estimator_.finish(tool.edit_history().earlier, has_alarmed);
}

void CutSignals::finish_tail(Tool* tool, bool at_rest) {
  guard_.finish(at_rest);
  if (tool && !tool->is_broken() && !is_spoiled_ && !spindle_.alarms.in_cut())
    guard_.teach(tool->edit_history().profiles);
}

bool CutSignals::read_trace(size_t index, flank_array& array) const {
  const uint32_t channels = spindle_.setup().quads() * kQuad;
  const auto floats = [](const char* name, size_t rows, size_t columns, const void* data) {
    return flank_array{0, name, FLANK_FLOAT32, uint32_t(rows), uint32_t(columns), data};
  };
  const flank_array arrays[] = {
      floats("values", spindle_.model->encoders.count, estimator_.front_end().values_per_channel(),
             estimator_.front_end().values()),
      floats("seen", SensorChecks::kRows, FLANK_MAX_CHANNELS, sensors_.seen),
      floats("codes", 1, spindle_.model->head.codes, estimator_.features()),
      floats("outputs", 1, 2, outputs_),
      floats("length_and_quiet", 1, 2, length_and_quiet_),
      floats("levels", kGuardBins, channels, guard_.levels.data),
      floats("rises", kGuardBins, channels, guard_.rises.data),
      floats("falls", kGuardBins, channels, guard_.falls.data),
      floats("excursions", 4, channels, guard_.excursions.data),
  };
  if (!keeps_trace_ || index >= sizeof arrays / sizeof arrays[0]) return false;
  array = arrays[index];
  return true;
}

}  // namespace flank
