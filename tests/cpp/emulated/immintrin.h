// Stands in for the compiler's header, so that the AVX-512 kernels can be checked on any x86.
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <simde/x86/avx512.h>
