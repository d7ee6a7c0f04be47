// A model and a monitor that free themselves, and collect their events.
#pragma once

#include <algorithm>
#include <cstring>

#include "check.h"
#include "flank.h"
#include "sample.h"

template <typename Struct>
Struct sized() {
  Struct value{};
  value.size = sizeof value;
  return value;
}

struct Rig {
  explicit Rig(const Sample& made_up, const char* kernels = nullptr, size_t ring_frames = 0)
      : sample(made_up) {
    const std::vector<uint8_t> bytes = sample.model();
    CHECK(flank_model_load_with(bytes.data(), bytes.size(), kernels, &model, nullptr, 0) ==
          FLANK_OK);
    const flank_options options{sizeof options, ring_frames, 4, 0, 0, 0, 0, 0};
    CHECK(flank_monitor_create(model, &options, &monitor) == FLANK_OK);
  }
  Rig(const Rig&) = delete;
  ~Rig() {
    flank_monitor_free(monitor);
    flank_model_free(model);
  }

  size_t frames_in(const std::vector<float>& samples) const {
    return samples.size() / sample.channels;
  }

  void feed(const std::vector<float>& samples, size_t block = SIZE_MAX) {
    const size_t frames = frames_in(samples);
    size_t done = 0, taken, count;
    for (flank_result result = FLANK_MORE; result == FLANK_MORE || done < frames; done += taken) {
      auto event = sized<flank_event>();
      result = flank_process(monitor, samples.data() + done * sample.channels,
                             std::min(block, frames - done), &taken, &event, 1, &count);
      CHECK(result >= 0);
      if (count > 0) events.push_back(event);
    }
  }

  void drain() { feed({}); }

  flank_status status() const {
    auto status = sized<flank_status>();
    CHECK(flank_get_status(monitor, &status) == FLANK_OK);
    return status;
  }

  std::vector<uint8_t> state() const {
    size_t size;
    CHECK(flank_state_size(monitor, &size) == FLANK_OK);
    std::vector<uint8_t> bytes(size);
    CHECK(flank_save_state(monitor, bytes.data(), size, &size) == FLANK_OK);
    bytes.resize(size);
    return bytes;
  }

  Sample sample;
  flank_model* model = nullptr;
  flank_monitor* monitor = nullptr;
  std::vector<flank_event> events;
};

inline bool identical(const std::vector<flank_event>& a, const std::vector<flank_event>& b) {
  constexpr size_t kUsed = offsetof(flank_event, model) + sizeof flank_event::model;
  const auto same = [](const flank_event& x, const flank_event& y) {
    return std::memcmp(&x, &y, kUsed) == 0;
  };
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), same);
}

inline std::vector<Sample> every_front_end() {
  return {{"envelope", 5, 403}, {"raw", 4, 701}, {"spectrum", 2, 2100}};
}

inline Sample tiny(const char* front_end = "envelope") { return {front_end, 1, 40, {2}}; }
