// A loaded model. Nothing in it changes after flank_model_load.
#pragma once

#include "advice.h"
#include "clocks.h"
#include "encoders.h"
#include "guard.h"
#include "network.h"
#include "sensors.h"

struct flank_model {
  // On failure the caller still frees file.heap.
  flank_result load(const uint8_t* bytes, size_t size, const char*& why);

  // Whether a stream made for the other model suits this one.
  bool takes_same_stream(const flank_model& other) const;

  uint64_t signature;
  const flank::Kernels* kernels;
  uint32_t checksum;  // of its file: tells one model's saved histories from another's
  flank::Sections file;
  flank::Setup setup;
  flank::Expectations expected;
  flank::ClockPaces clocks;
  flank::GuardLimits guard;
  flank::Encoders encoders;
  flank::Head head;
  flank::Calibration calibration;
};
