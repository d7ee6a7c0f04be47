// Checks on what crosses the C API.
#pragma once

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

// Every struct is at its first size, so none may be smaller. A size far larger was never set.
template <typename Struct>
bool is_sized(const Struct* value) {
  return value && value->size >= sizeof(Struct) && value->size <= 4096;
}

}  // namespace flank
