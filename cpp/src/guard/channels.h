// Which channels the guard can go by.
#pragma once

#include "guard/reference.h"
#include "guard/tally.h"

namespace flank {

// The trigger channel, or else the one whose steps are the smallest beside its load.
int lead_channel(const Setup& setup, const Tally& cut);

// The lead channel, and those that follow it steadily. Vibration has no load to lose or double.
uint32_t channels_to_watch(const Setup& setup, const Reference& operation, const Profile& usual);

}  // namespace flank
