// A loaded model. Nothing in it changes after flank_model_load.
#pragma once

#include "checks/clocks.h"
#include "checks/guard.h"
#include "checks/sensors.h"
#include "wear/calibration.h"
#include "wear/encoders.h"
#include "wear/head.h"

struct flank_model {
  // On failure the caller still frees file.heap.
  flank_result load(flank::Bytes bytes, const char*& why);

  // Whether a stream made for the other model suits this one.
  bool takes_same_stream(const flank_model& other) const;

  uint64_t signature;
  const flank::Kernels* kernels;
  uint32_t checksum;  // of the file as first written: tells whose a saved history is
  flank::ModelReader file;
  flank::Setup setup;
  flank::SensorLimits sensors;
  flank::ClockPaces clocks;
  flank::GuardLimits guard;
  flank::Encoders encoders;
  flank::HeadWeights head;
  flank::Calibration calibration;
};
