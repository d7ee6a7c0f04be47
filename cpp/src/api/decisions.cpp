// The C API: what the consumer asks of a monitor and tells it.
#include <cmath>

#include "api/handles.h"

using namespace flank;

namespace {

bool differ(float a, float b) { return a != b && !(std::isnan(a) && std::isnan(b)); }

template <typename Work>
flank_result with_each_type(flank_monitor* monitor, Work work) {
  return with(monitor, [&](Pipeline& pipeline) {
    for (int i = 0; i < pipeline.spindle.magazine.count(); ++i) work(pipeline.spindle.magazine[i]);
    return FLANK_OK;
  });
}

}  // namespace

flank_result flank_get_status(const flank_monitor* monitor, flank_status* status) {
  return with(monitor, [&](const Pipeline& pipeline) {
    return is_sized(status) ? copy_out(pipeline.spindle.status(), status) : FLANK_BAD_ARGUMENT;
  });
}

flank_result flank_get_tool(const flank_monitor* monitor, size_t index, flank_status* status) {
  return with(monitor, [&](const Pipeline& pipeline) {
    const Tool* tool = pipeline.spindle.tools.table.at(index);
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

flank_result flank_get_band(const flank_monitor* monitor, int channel, flank_band* band) {
  return with(monitor, [&](const Pipeline& pipeline) {
    flank_band found;
    return is_sized(band) && pipeline.signals.read_band(channel, found) ? copy_out(found, band)
                                                                        : FLANK_BAD_ARGUMENT;
  });
}

flank_result flank_set_limit(flank_monitor* monitor, float limit) {
  return flank_set_limit_for(monitor, nullptr, limit);
}

flank_result flank_set_limit_for(flank_monitor* monitor, const char* model, float limit) {
  return with(monitor, [&](Pipeline& pipeline) {
    ToolType* type = pipeline.spindle.magazine.find(model);
    if (!type || type->name == FLANK_NO_MODEL) return FLANK_BAD_ARGUMENT;
    const flank_result checked =
        std::isnan(limit) ? FLANK_OK : flank_check_limit(type->model, limit, nullptr);
    const float before = type->limits.limit();
    if (checked == FLANK_OK) type->limits.set_limit(limit);
    if (differ(before, type->limits.limit())) pipeline.spindle.tools.note_new_limit();
    return checked;
  });
}

flank_result flank_set_load_limit(flank_monitor* monitor, float limit) {
  const FloatMode mode;
  if (limit <= 1 || limit > FLANK_MAX_LOAD_LIMIT) return FLANK_BAD_ARGUMENT;
  return with_each_type(monitor, [&](ToolType& type) {
    if (differ(std::exchange(type.load_limit, limit), limit))
      monitor->pipeline.spindle.tools.note_new_limit();
  });
}

flank_result flank_set_warning(flank_monitor* monitor, uint32_t cuts) {
  return with_each_type(monitor, [&](ToolType& type) { type.limits.set_warning(cuts); });
}

flank_result flank_set_lag(flank_monitor* monitor, float seconds) {
  return with(monitor, [&](Pipeline& pipeline) {
    if (!(seconds >= 0 && seconds <= FLANK_MAX_LAG_S)) return FLANK_BAD_ARGUMENT;
    pipeline.spindle.feed.set_lag(seconds);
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
  return flank_swap_model_for(monitor, nullptr, model);
}

flank_result flank_swap_model_for(flank_monitor* monitor, const char* name,
                                  const flank_model* model) {
  return with(monitor, [&](Pipeline& pipeline) {
    ToolType* type = pipeline.spindle.magazine.find(name);
    return type && is_live(model) ? monitor->swap_model(*type, *model) : FLANK_BAD_ARGUMENT;
  });
}

flank_result flank_read_trace(const flank_monitor* monitor, size_t index, flank_array* array) {
  return with(monitor, [&](const Pipeline& pipeline) {
    flank_array found;
    return is_sized(array) && pipeline.signals.read_trace(index, found) ? copy_out(found, array)
                                                                        : FLANK_BAD_ARGUMENT;
  });
}
