// What the controller tells the monitor about the stream.
#include "stream.h"

namespace flank {

void Stream::apply(const Command& command) {
  switch (command.kind) {
    case Command::new_tool:
    case Command::select_tool:
    case Command::forget_tool:
      return change_tool(command);
    case Command::count_cuts:
      if (tool_ < 0) return;
      count_cuts(command.number);
      tools_[tool_].count_uncertain = false;
      if (command.number > 0) tools_.history(tool_).wear = unknown_wear(FLANK_REASON_NOT_RECORDED);
      return;
    case Command::relearn:
      if (tool_ < 0) return;
      tools_[tool_].is_broken = false;
      return tools_.history(tool_).profiles.relearn();
    case Command::context:
      std::copy_n(command.values, FLANK_MAX_CONTEXT, context_);
      if (idle_.blocks == 0 && idle_.frames == 0) idle_.interrupt(next_length());
      return;
    case Command::start_cut:
      return start_cut(command.number);
    case Command::gate:
      return set_gate(command.number != 0);
    case Command::stream_break:
      return break_stream();
    case Command::gap:
      return report_gap(command.number);
  }
}

void Stream::change_tool(const Command& command) {
  const bool is_current = std::strcmp(command.id, tool_id_) == 0;
  if (command.kind == Command::select_tool && is_current) return;
  if (command.kind == Command::forget_tool) {
    if (is_current) {
      interrupt();
      tool_ = -1;
      no_tool_ = FLANK_REASON_NO_TOOL;
    }
    return tools_.forget(command.id);
  }
  interrupt();
  std::memcpy(tool_id_, command.id, sizeof tool_id_);
  const bool is_new = command.kind == Command::new_tool;
  tool_ = is_new ? tools_.declare(tool_id_, uint32_t(command.number)) : tools_.find(tool_id_);
  no_tool_ = is_new ? FLANK_REASON_TOO_MANY_TOOLS : FLANK_REASON_NO_TOOL;
}

void Stream::start_cut(uint64_t within) {
  may_be_silent_ = false;
  if (!setup().has_trigger()) {
    interrupt();
    begin_cut();
  } else if (!in_window() || !segmenter_.is_confirmed) {
    stop_awaiting();
    awaited_ = within ? within : next_length();
  }
}

// A cut that was announced, and never came.
void Stream::stop_awaiting() {
  if (awaited_ > 0) doubt_tool(FLANK_REASON_NO_TRIGGER);
  awaited_ = 0;
}

void Stream::set_gate(bool open) {
  constexpr int kMostEmptyMoves = 3;  // a program may well feed through air now and then
  if (open == gate_open_) return;
  gate_open_ = open;
  if (open) {
    may_be_silent_ = false;
    opened_at_ = frame_;
    return;
  }
  if (awaited_ > 0) raise(FLANK_ALARM_MISSING_TOOL, setup().trigger, frame_);
  awaited_ = 0;
  const bool was_empty = setup().has_trigger() && !is_cutting() && frame_ >= opened_at_ &&
                         frame_ - opened_at_ >= next_length() / 2;
  empty_moves_ = std::min(empty_moves_ + was_empty, kMostEmptyMoves);
  if (was_empty && empty_moves_ == kMostEmptyMoves) doubt_tool(FLANK_REASON_NO_TRIGGER);
}

void Stream::break_stream() {
  interrupt();
  stop_awaiting();
  hidden_.reset();
  frame_ = fault_until_ = blind_ = blind_until_ = 0;
  after_break_ = may_be_silent_ = true;
  stalled_ = false;
  idle_.blocks = 0;
  idle_.interrupt(next_length());
}

void Stream::report_gap(uint64_t frames) {
  if (frames == 0) return;
  emit(FLANK_EVENT_GAP, frame_, frame_ + frames);
  if (!gate_open_) {
    frame_ += frames;
    return;
  }
  const uint64_t length = is_cutting() ? segmenter_.length : next_length();
  if (is_cutting()) {
    spoil(FLANK_REASON_GAP);
    piece_.next();
    if (!segmenter_.is_confirmed) {
      segmenter_.is_confirmed = true;
      confirm_cut();
    }
  }
  const uint64_t past_window = segmenter_.skip(frames);
  frame_ += frames - past_window;
  if (in_window() && segmenter_.position == length) turn(Segmenter::window_end);
  frame_ += past_window;

  // Any load after this much may be another cut's, and counting one too many is the safe mistake.
  if (is_cutting() && past_window >= length / 4) end_cut(false);
  if (past_window >= length) doubt_count();
  stop_awaiting();
  spoil_starts_until(frame_, FLANK_REASON_GAP);
}

void Stream::check_clock(uint64_t now_ns, uint64_t timeout_ns) {
  if (frames_came_ || may_be_silent_ || !gate_open_ || now_ns < frames_came_ns_) {
    frames_came_ = stalled_ = false;
    frames_came_ns_ = now_ns;
    return;
  }
  const uint64_t silence_ns = now_ns - frames_came_ns_;
  if (silence_ns < timeout_ns) return;
  if (!stalled_ && events_made_ - events_taken_ < kMaxEvents) {
    raise(FLANK_ALARM_SENSOR_FAULT, -1, frame_);
    if (is_cutting()) spoil(FLANK_REASON_SENSOR_FAULT);
    spoil_starts_until(frame_, FLANK_REASON_SENSOR_FAULT);
    stalled_ = true;
  }
  if (double(silence_ns) * 1e-9 * setup().sample_rate_hz >= next_length()) doubt_count();
}

}  // namespace flank
