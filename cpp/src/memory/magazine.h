// The types of tool that a monitor knows: each has a name, a model, and what goes with that.
#pragma once

#include "memory/key.h"
#include "model/model.h"
#include "stream/context.h"
#include "stream/idle_level.h"
#include "wear/advice.h"
#include "wear/estimator.h"

namespace flank {

struct ToolType {
  // The memory that a model's buffers take, with a history for `histories` pairs of tool and
  // operation.
  static size_t bytes_for(const flank_model& model, size_t histories, bool trace);

  // Takes a model, or the next one, whose buffers must fit in its `memory`.
  void attach(const flank_model& next, size_t histories, bool trace);

  EarlierCuts new_history(size_t index) const;
  Settings settings() const;

  template <typename File>
  void fields(File& file) {
    uint32_t checksum = model->checksum;
    file.whole("model", checksum);
    if (checksum != model->checksum) return;
    file.group("surroundings", [&](auto& group) {
      context.fields(group);
      idle.fields(group);
    });
  }

  const flank_model* model = nullptr;
  Setup setup;  // the model's, with the idle level as learned
  Context context;
  Limits limits;
  float load_limit = NAN;
  IdleLevel idle;
  Estimator estimator;
  Name name;
  Buffer memory;
  float* recent_cuts;
};

class Magazine {
 public:
  static constexpr int kDefault = 0, kNone = 1;  // every monitor has these two
  static constexpr int kAsBefore = INT32_MAX;    // in a command: that of the edge it replaces

  void add(ToolType& type) { types_[count_++] = &type; }
  int count() const { return count_; }
  bool is_full() const { return count_ == kRoom; }
  ToolType& operator[](int index) const { return *types_[index]; }

  // The default is NULL or "". -1 if there is none of that name.
  int index_of(const char* name) const;
  ToolType* find(const char* name) const {
    return index_of(name) < 0 ? nullptr : types_[index_of(name)];
  }

 private:
  static constexpr int kRoom = FLANK_MAX_MODELS + 1;

  int count_ = 0;
  ToolType* types_[kRoom];
};

}  // namespace flank
