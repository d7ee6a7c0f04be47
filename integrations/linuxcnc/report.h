#pragma once

#include <rtapi.h>
#include <stdbool.h>

/* Tells the operator, and is false, so that `return complain(...)` reports a failure. */
#define complain(format, ...) \
  (rtapi_print_msg(RTAPI_MSG_ERR, "flank: " format "\n", __VA_ARGS__), refused())

static inline bool refused(void) { return false; }
