#include "messages.h"

#include <math.h>

#include "report.h"

enum { LIMIT_SETTLES_NS = 250 * 1000 * 1000 };

/* Once the pin has settled, or a slider would fill the screen. */
static bool is_due(const Limit* limit, uint64_t now_ns, uint32_t period_ns) {
  const uint64_t due_ns = limit->set_ns + LIMIT_SETTLES_NS;
  return limit->is_refused && now_ns >= due_ns && now_ns - due_ns < period_ns;
}

static void explain_limit(const char* name, const Spindle* spindle) {
  const float limit = spindle->last.limit;
  float meant;
  const bool is_too_large =
      flank_check_limit(spindle->magazine->types->model, limit, &meant) == FLANK_TOO_LARGE;
  const char* cause = is_too_large ? "far past what training measured" : "not a usable number";
  if (isnan(meant)) {
    complain("%s.limit: %g is %s, so the model's own limit holds", name, limit, cause);
  } else {
    complain("%s.limit: %g is %s, so the model's own limit holds. Was %g meant?", name, limit,
             cause, meant);
  }
}

static void explain_alarm(const char* name, const Spindle* spindle) {
  const Cause* cause = &spindle->cause;
  const char *tool = spindle->status.tool, *kind = flank_alarm_name(cause->alarm);
  const char* channel = flank_channel_name(spindle->magazine->types->model, (size_t)cause->channel);
  if (channel && !isnan(cause->value) && !isnan(cause->limit)) {
    complain("%s: %s: %s: %s was %g, against a limit of %g", name, tool, kind, channel,
             cause->value, cause->limit);
  } else {
    complain("%s: %s: %s", name, tool, kind);
  }
}

static void explain_reading(const char* name, const Spindle* spindle) {
  const bool is_known =
      !spindle->tool_is_undeclared && spindle->status.wear.reason != FLANK_REASON_TOO_MANY_TOOLS;
  complain("%s: %s: the reading of %g mm was refused: %s", name, spindle->status.tool,
           spindle->last.reading_mm, is_known ? "it is implausible" : "the tool is not known");
}

void tell_operator(const char* name, const Spindle* spindle, uint32_t period_ns) {
  const News* news = &spindle->news;
  const flank_status* status = &spindle->status;
  if (is_due(&spindle->limit, spindle->now_ns, period_ns)) explain_limit(name, spindle);
  if (is_due(&spindle->load_limit, spindle->now_ns, period_ns)) {
    complain("%s.load-limit: %g is not above 1 and at most %d, so there is none", name,
             spindle->last.load_limit, FLANK_MAX_LOAD_LIMIT);
  }
  if (news->alarm) explain_alarm(name, spindle);
  if (news->reading_refused) explain_reading(name, spindle);
  if (news->room_ran_out && spindle->lack == FLANK_REASON_TOO_MANY_TOOLS) {
    complain("%s: %s: no room to remember this tool: raise tools=", name, status->tool);
  } else if (news->room_ran_out) {
    complain("%s: %s: no room to learn this operation: raise operations=", name, status->tool);
  }
  if (news->model_changed) {
    complain("%s: %s has another model now, and keeps only its count", name, status->tool);
  }
  if (news->bridge_died) {
    complain("%s: flank-bridge has stopped, so an alarm may not stop the machine. Restart LinuxCNC",
             name);
  }
  if (news->fresh_edge_aborted) {
    complain("%s: the tool change was aborted, so fresh-edge renewed no tool", name);
  }
  if (news->fresh_edge_without_bridge) {
    complain("%s: flank-bridge has stopped, so fresh-edge renewed no tool", name);
  }
}
