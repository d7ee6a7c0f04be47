// The C API: what the consumer asks of a monitor and tells it.
#include <cmath>

#include "api/handles.h"

using namespace flank;

flank_result flank_get_status(const flank_monitor* monitor, flank_status* status) {
  return with(monitor, [&](const Pipeline& pipeline) {
    return is_sized(status) ? copy_out(pipeline.spindle.status(), status) : FLANK_BAD_ARGUMENT;
  });
}

flank_result flank_get_tool(const flank_monitor* monitor, size_t index, flank_status* status) {
  return with(monitor, [&](const Pipeline& pipeline) {
    const Tool* tool = pipeline.spindle.tools.at(index);
    return tool && is_sized(status) ? copy_out(pipeline.spindle.status(tool), status)
                                    : FLANK_BAD_ARGUMENT;
  });
}

flank_result flank_acknowledge(flank_monitor* monitor) {
  return with(monitor, [](Pipeline& pipeline) {
    pipeline.spindle.alarms.acknowledge();
    return FLANK_OK;
  });
}

flank_result flank_set_limit(flank_monitor* monitor, float limit) {
  return with(monitor, [&](Pipeline& pipeline) {
    const flank_result checked =
        std::isnan(limit) ? FLANK_OK : flank_check_limit(pipeline.spindle.model, limit, nullptr);
    if (checked == FLANK_OK) pipeline.spindle.limits.set_limit(limit);
    return checked;
  });
}

flank_result flank_set_warning(flank_monitor* monitor, uint32_t cuts) {
  return with(monitor, [&](Pipeline& pipeline) {
    pipeline.spindle.limits.set_warning(cuts);
    return FLANK_OK;
  });
}

flank_result flank_set_sensitivity(flank_monitor* monitor, float sensitivity) {
  return with(monitor, [&](Pipeline& pipeline) {
    if (!(sensitivity >= 0.1f && sensitivity <= 10)) return FLANK_BAD_ARGUMENT;
    pipeline.signals.set_sensitivity(sensitivity);
    return FLANK_OK;
  });
}

flank_result flank_check_clock(flank_monitor* monitor, uint64_t now_ns, uint64_t timeout_ns) {
  return with(monitor, [&](Pipeline& pipeline) {
    if (timeout_ns == 0) return FLANK_BAD_ARGUMENT;
    pipeline.check_time(now_ns, timeout_ns);
    return FLANK_OK;
  });
}

flank_result flank_swap_model(flank_monitor* monitor, const flank_model* model) {
  return with(monitor, [&](Pipeline&) {
    return is_live(model) ? monitor->swap_model(*model) : FLANK_BAD_ARGUMENT;
  });
}

flank_result flank_read_trace(const flank_monitor* monitor, size_t index, flank_array* array) {
  return with(monitor, [&](const Pipeline& pipeline) {
    flank_array found;
    return is_sized(array) && pipeline.signals.read_trace(index, found) ? copy_out(found, array)
                                                                        : FLANK_BAD_ARGUMENT;
  });
}
