// Checks on what crosses the C API.
#pragma once

#include "api/float_mode.h"
#include "base/sized.h"
#include "monitor.h"

namespace flank {

// A handle starts with its signature, which tells it from a pointer to anything else.
constexpr uint64_t kModelSignature = 0x6C65646F6D6B6E66, kMonitorSignature = 0x74696E6F6D6B6E66;

inline bool is_live(const flank_model* model) {
  return model && model->signature == kModelSignature;
}

inline bool is_live(const flank_monitor* monitor) {
  return monitor && reinterpret_cast<uintptr_t>(monitor) % alignof(flank_monitor) == 0 &&
         monitor->signature == kMonitorSignature;
}

// Does a consumer's work on a monitor's pipeline, in the runtime's floating-point mode.
template <typename Monitor, typename Work>
flank_result with(Monitor* monitor, Work work) {
  const FloatMode mode;
  return is_live(monitor) ? work(monitor->pipeline) : FLANK_BAD_ARGUMENT;
}

}  // namespace flank
