/* What the operator is told while LinuxCNC runs. */
#pragma once

#include "spindle.h"

/* For the real-time thread, after each period. `name` is the spindle's, such as "flank.0". */
void tell_operator(const char* name, const Spindle* spindle, uint32_t period_ns);
