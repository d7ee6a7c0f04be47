// Events on their way to the caller. No work is done while one waits, so few ever do.
#pragma once

#include <cmath>

#include "memory/tools.h"

namespace flank {

class Events {
 public:
  flank_event& add(flank_event_type type, const Tools& tools, const Name& operation, uint64_t start,
                   uint64_t end) {
    flank_event& event = events_[made_++ % kRoom];
    const uint32_t cut = tools.current() ? tools.current()->cuts() : 0;
    event = {sizeof event,
             type,
             0,
             -1,
             cut,
             start,
             end,
             {},
             unknown_wear(FLANK_REASON_NONE),
             NAN,
             {},
             NAN,
             FLANK_WARNING_NONE,
             NAN,
             NAN,
             {}};
    std::memcpy(event.tool, tools.current_id().text, sizeof event.tool);
    std::memcpy(event.operation, operation.text, sizeof event.operation);
    if (tools.current()) std::memcpy(event.model, tools.current()->model_name().text, kNameBytes);
    return event;
  }

  bool any() const { return taken_ < made_; }
  bool has_room() const { return made_ - taken_ < kRoom; }
  const flank_event& take() { return events_[taken_++ % kRoom]; }

 private:
  // More than one step makes: three alarms and a fault, a cut with its exit and trace, the next
  // cut's entry, a gap and a stall.
  static constexpr size_t kRoom = 16;

  uint64_t made_ = 0, taken_ = 0;
  flank_event events_[kRoom];
};

}  // namespace flank
