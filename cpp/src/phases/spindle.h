// The parts that last from cut to cut, and the reports that take several of them at once.
#pragma once

#include "checks/announcement.h"
#include "checks/hidden_cuts.h"
#include "checks/watchdog.h"
#include "report/alarms.h"
#include "report/events.h"
#include "stream/context.h"
#include "stream/drift.h"
#include "stream/gate.h"
#include "stream/segmenter.h"

namespace flank {

struct Spindle {
  const Setup& setup() const { return model->setup; }

  // Takes a model, or the next one. Each tool starts a history in `histories`.
  void attach(const flank_model& next, Quad* histories);

  void raise(flank_alarm kind, int channel, uint64_t at);
  void report_cut(const Evidence& evidence, uint64_t start, uint64_t end);
  // Counts a cut that must have ended at this frame, though the trigger did not find it.
  void report_unseen_cut(flank_reason reason);
  void report_reading(float wear_mm);
  void doubt_wear(flank_reason reason);
  void doubt_count();

  // With `tool` in the spindle, or with the current one.
  flank_status status(const Tool* tool = nullptr) const;
  flank_wear wear_of(const Tool* tool) const {
    return tool ? tool->wear(limits) : unknown_wear(tools.why_no_current());
  }

  const flank_model* model = nullptr;
  uint64_t frame = 0;  // since the last break
  Segmenter segmenter;
  Gate gate;
  Announcement announcement;
  Alarms alarms;
  Limits limits;
  Watchdog watchdog;
  Context context;
  Tools tools;
  Events events;
  Drift drift{};
  HiddenCuts hidden_cuts{};
};

}  // namespace flank
