// Everything to the right of the ring: frames and commands in, events out.
#pragma once

#include "front_end.h"
#include "hidden_cuts.h"
#include "idle.h"
#include "ring.h"
#include "segmenter.h"
#include "tools.h"

namespace flank {

class Stream {
 public:
  // What depends on the model comes last in the arena, so that another model can take its place.
  void place(Arena& arena, size_t most_tools, bool trace);
  void place_model(Arena& arena, const flank_model& model);
  void start_model();
  void carry_over_from(const flank_model& old);

  // Takes frames until it has an event to hand over, and returns how many. Like apply(), it may be
  // called only while no event waits.
  size_t process(const float* samples, size_t frames);
  void apply(const Command& command);

  bool has_event() const { return events_taken_ < events_made_; }
  const flank_event& take_event() { return events_[events_taken_++ % kMaxEvents]; }

  void check_clock(uint64_t now_ns, uint64_t timeout_ns);
  void describe(flank_status& status) const;
  bool describe_tool(size_t index, flank_status& status) const;
  bool trace_array(size_t index, flank_array& array) const;
  void acknowledge() { latched_ = 0; }
  void set_sensitivity(float sensitivity) { guard_.set_sensitivity(sensitivity); }
  bool is_cutting() const { return segmenter_.phase != Segmenter::idle; }
  const flank_model& model() const { return *model_; }

  size_t state_size(int tools) const;
  size_t most_state_size() const { return state_size(tools_.most); }
  flank_result save(uint8_t* buffer, size_t room, size_t& size) const;
  flank_result restore(const uint8_t* bytes, size_t size);

  float limit = __builtin_nanf("");  // NaN: the model's
  uint32_t warning = 2;

 private:
  // More than one step can make: three alarms and a fault, a cut and its trace, a gap, a stall.
  static constexpr size_t kMaxEvents = 16;

  // The cut under way.
  struct Cut {
    uint64_t start, end;
    uint64_t piece_end, guarded_from;  // positions
    flank_reason problem;              // why its signals will give no estimate
    bool spoiled;                      // its frames are no longer sound or whole
    bool left_over;                    // only its tail is left, from before a restore
    int alarms;
    float context[FLANK_MAX_CONTEXT];
    float length_and_quiet[2];  // for training: the longest share of it without load
  };

  // stream.cpp: frames.
  int watch_idle(const float* samples, int frames);
  bool watch_trigger(const float* frame, bool sound);
  void look_for_hidden_cut();
  int watch_pause(const float* samples, int frames);
  int wait(int frames);
  int follow_cut(const float* samples, int frames);
  int keep_sound(const float* samples, int frames);
  void guard_frames(int count, uint64_t position);
  void finish_piece(uint64_t end);

  // cut.cpp: a cut's turning points.
  void begin_cut();
  void confirm_cut();
  void turn(Segmenter::Turn turn);
  void end_window(flank_reason problem);
  flank_wear assess();
  void end_cut(bool at_rest);
  void interrupt();
  void spoil(flank_reason reason);
  void spoil_if_stuck(int channel);
  void spoil_starts_until(uint64_t frame, flank_reason reason);

  // report.cpp: events and advice.
  flank_event& emit(flank_event_type type, uint64_t start, uint64_t end);
  void raise(flank_alarm kind, int channel, uint64_t frame);
  void report_cut(flank_wear wear, uint64_t start, uint64_t end);
  flank_wear qualified(int tool, flank_wear wear) const;
  flank_wear advice_now(int tool) const;
  float limit_now() const { return limit == limit ? limit : model_->calibration.limit; }
  void doubt_tool(flank_reason reason);
  void report_unseen_cut(flank_reason reason);
  void count_cuts(uint64_t cuts);
  void doubt_count();

  // commands.cpp
  void change_tool(const Command& command);
  void start_cut(uint64_t within);
  void set_gate(bool open);
  void stop_awaiting();
  void break_stream();
  void report_gap(uint64_t frames);

  const Setup& setup() const { return model_->setup; }
  uint32_t next_length() const;
  bool in_window() const { return is_cutting() && segmenter_.phase != Segmenter::tail; }

  const flank_model* model_;
  bool trace_;
  Segmenter segmenter_;
  IdleLevel idle_;
  HiddenCuts hidden_;
  Piece piece_;
  Sensors sensors_;
  Guard guard_;
  FrontEnd front_end_;
  Network network_;
  Tools tools_;
  Cut cut_;

  int tool_ = -1;
  char tool_id_[kNameBytes] = "";
  flank_reason no_tool_ = FLANK_REASON_NO_TOOL;  // why tool_ is -1
  float context_[FLANK_MAX_CONTEXT];

  uint64_t frame_ = 0;  // since the last break
  bool gate_open_ = true;
  bool after_break_ = false;
  uint64_t awaited_ = 0;  // idle frames left in which an announced cut's load must come

  uint64_t opened_at_ = UINT64_MAX;  // the gate, unless a cut has come since
  int empty_moves_ =
      0;  // openings of the gate in a row that were long enough for a cut, and had none

  int latched_ = 0;
  uint64_t fault_until_ = 0;  // a sensor fault shows while frame_ is below this
  uint64_t blind_ = 0;        // frames in a row in which the trigger channel told nothing
  uint64_t blind_until_ = 0;  // a cut that starts before this frame may have started unseen
  flank_reason blind_reason_ = FLANK_REASON_NONE;
  float last_frame_[FLANK_MAX_CHANNELS] = {};

  bool frames_came_ = true;     // since the last look at the clock
  bool may_be_silent_ = false;  // after a break, until frames come or are called for
  bool stalled_ = false;
  uint64_t frames_came_ns_ = 0;

  flank_event events_[kMaxEvents];
  uint64_t events_made_ = 0, events_taken_ = 0;
};

}  // namespace flank
