// The parts that last from cut to cut, and the reports that take several of them at once.
#pragma once

#include "checks/announcement.h"
#include "checks/hidden_cuts.h"
#include "checks/watchdog.h"
#include "memory/operations.h"
#include "memory/tools.h"
#include "report/alarms.h"
#include "report/events.h"
#include "stream/drift.h"
#include "stream/gate.h"
#include "stream/segmenter.h"

namespace flank {

struct Spindle {
  const flank_model& model() const { return *type->model; }
  const Setup& setup() const { return type->setup; }

  // Gets ready for the next cut, after anything that bears on it has changed.
  void cue();
  // The part of that which the last cut may have changed.
  void expect();
  // The model of this type has come, or is another now.
  void attach(const ToolType& changed);

  flank_event& add_event(flank_event_type kind, uint64_t start, uint64_t end);
  void raise(flank_alarm kind, int channel, uint64_t at, float value = NAN, float limit = NAN);
  flank_event& report_cut(const Evidence& evidence, uint64_t start, uint64_t end);
  // Counts a cut that must have ended at this frame, though the trigger did not find it.
  void report_unseen_cut(flank_reason reason);
  void report_reading(float wear_mm);
  void doubt_wear(flank_reason reason);
  void doubt_count();
  // The controller told of cutting that the trigger did not see.
  void miss_cuts();

  // With `tool` in the spindle, or with the current one.
  flank_status status(const Tool* tool = nullptr) const;
  flank_wear wear_of(const Tool* tool) const {
    return tool ? tool->wear() : unknown_wear(tools.why_no_current());
  }
  bool is_learning() const {
    return !operations.reference() || operations.reference()->is_learning(setup());
  }

  ToolType* type = nullptr;  // of the current tool
  uint32_t window = 0;       // of the next cut; 0 if it lasts as long as its load
  uint32_t length = 0;       // that, or else what its cuts have lasted, or else a guess
  uint32_t drift_length;     // the same, but longer while it is a guess
  uint64_t frame = 0;        // since the last break
  Feed feed;
  Segmenter segmenter{feed};
  Gate gate;
  Announcement announcement;
  Alarms alarms;
  Watchdog watchdog;
  Events events;
  Drift drift{};
  HiddenCuts hidden_cuts{};
  Name operation_in_cut;
  Tools tools;
  Operations operations;
  Magazine magazine;
};

}  // namespace flank
