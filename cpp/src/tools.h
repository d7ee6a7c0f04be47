// What the monitor remembers of each tool.
#pragma once

#include "clocks.h"
#include "model.h"

namespace flank {

// Outlives any model. Saved as it is.
struct Tool {
  char id[kNameBytes];
  uint32_t cuts;
  uint32_t count_uncertain;
  uint8_t must_change, is_broken;
};

// Belongs to one model. Saved as it is, with the profile levels and features that follow it.
struct History {
  flank_wear wear;
  uint32_t earlier;  // cuts whose features are held, oldest first
  Profiles profiles;
};

class Tools {
 public:
  void place_counts(Arena& arena, size_t most);
  void place_histories(Arena& arena, const flank_model& model);

  // Each returns an index, or -1.
  int find(const char* id) const;
  int declare(const char* id, uint32_t cuts);

  void forget(const char* id);
  void clear_history(int tool);
  void remember(int tool, const float* features);

  Tool& operator[](int tool) const { return tools_[tool]; }
  History& history(int tool) const {
    return *reinterpret_cast<History*>(histories_ + tool * history_bytes);
  }
  Quad* levels(int tool) const { return reinterpret_cast<Quad*>(&history(tool) + 1); }
  float* features(int tool) const { return reinterpret_cast<float*>(levels(tool) + levels_); }
  Clocks& clocks(int tool) const { return clocks_[tool]; }
  bool is_valid(const History& history) const;

  int known() const;

  int count = 0;  // places ever used; a forgotten tool leaves one with an empty id
  int most = 0;
  size_t history_bytes = 0;

 private:
  Tool* tools_;
  Clocks* clocks_;
  char* histories_;
  uint32_t kept_, features_, levels_;
  int states_;
};

}  // namespace flank
