// A loaded model. Nothing in it changes after flank_model_load.
#pragma once

#include "checks/clocks.h"
#include "checks/sensors.h"
#include "guard/starts.h"
#include "wear/calibration.h"
#include "wear/encoders.h"
#include "wear/head.h"

struct flank_model {
  // On failure the caller still frees file.heap.
  flank_result load(flank::Bytes bytes, const char*& why);
  flank_result describe_blank(const flank_blank& given);

  // Whether frames made for the other model suit this one; and whether its context does too.
  bool takes_same_frames(const flank_model& other) const;
  bool takes_same_stream(const flank_model& other) const;

  uint64_t signature;
  const flank::Kernels* kernels;
  uint32_t checksum;            // of the file as first written: tells whose a saved history is
  uint32_t stream_checksum;     // of its channels and rate
  const flank_model* unjudged;  // a blank with the same trigger, for tools that have no model
  flank::ModelReader file;
  flank::Setup setup;
  flank::SensorLimits sensors;
  flank::ClockPaces clocks;
  flank::Starts starts;
  flank::Encoders encoders;
  flank::HeadWeights head;
  flank::Calibration calibration;

 private:
  void load_network();
  void make_blank(const flank::Setup& signals, flank::ModelReader& memory);
  void add_unjudged();
};
