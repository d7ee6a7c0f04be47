// What is done with the frames between cuts.
#pragma once

#include "phases/spindle.h"

namespace flank {

struct Idled {
  int frames;
  bool cut_starts;  // at the frame after them
};

// Goes on until a cut starts or there is an event.
Idled watch_idle(Spindle& spindle, const float* samples, int frames);

}  // namespace flank
