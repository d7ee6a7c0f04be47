// Public structs start with their size, and grow only at their end. So a caller built against an
// older or a newer header has the same fields as this library, up to the smaller of the two sizes.
#pragma once

#include <algorithm>
#include <cstring>

#include "flank.h"

namespace flank {

// Where each struct ended when it was first released.
template <typename Struct>
constexpr size_t kFirstSize = 0;
#define FLANK_FIRST_ENDED_WITH(Struct, field) \
  template <>                                 \
  inline constexpr size_t kFirstSize<Struct> = offsetof(Struct, field) + sizeof Struct::field
FLANK_FIRST_ENDED_WITH(flank_model_info, kernels);
FLANK_FIRST_ENDED_WITH(flank_event, wear);
FLANK_FIRST_ENDED_WITH(flank_options, trace);
FLANK_FIRST_ENDED_WITH(flank_status, wear);
FLANK_FIRST_ENDED_WITH(flank_array, data);
FLANK_FIRST_ENDED_WITH(flank_blank, repeat_samples);
FLANK_FIRST_ENDED_WITH(flank_band, high);
#undef FLANK_FIRST_ENDED_WITH

// A size far larger than any struct was never set.
template <typename Struct>
bool is_sized(const Struct* value) {
  static_assert(kFirstSize<Struct> > 0, "list it above");
  return value && value->size >= kFirstSize<Struct> && value->size <= 4096;
}

// Fields that the caller does not know are zero, which always means the default.
template <typename Struct>
Struct copy_in(const Struct* theirs) {
  Struct ours{};
  if (theirs) std::memcpy(&ours, theirs, std::min(theirs->size, sizeof ours));
  return ours;
}

template <typename Struct>
void copy_out(const Struct& ours, void* theirs, size_t their_size) {
  std::memcpy(theirs, &ours, std::min(their_size, sizeof ours));
  std::memcpy(theirs, &their_size, sizeof their_size);
}

template <typename Struct>
flank_result copy_out(const Struct& ours, Struct* theirs) {
  copy_out(ours, theirs, theirs->size);
  return FLANK_OK;
}

}  // namespace flank
