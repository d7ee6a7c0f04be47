// Brings a saved state up to date, with no monitor or model at hand.
#pragma once

#include "format/container.h"

namespace flank {

flank_result merge_changes(Bytes state, Bytes changes, Buffer merged, size_t& size);

}  // namespace flank
