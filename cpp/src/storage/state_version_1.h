// States of format version 1 were copies of structs. This rewrites them as today's groups.
#pragma once

#include "format/state_fields.h"
#include "model/model.h"

namespace flank {

class StateVersion1 {
 public:
  static size_t most_size(const flank_model& model);  // of a migrated part

  StateVersion1(Bytes body, const flank_model& model) : body_(body), model_(model) {}

  bool is_whole() const;
  size_t parts() const;  // the spindle, then the tools
  Bytes migrate(size_t part, uint8_t* buffer) const;

 private:
  void write_spindle(StateWriter& file) const;
  void write_type(StateWriter& file) const;
  void write_tool(StateWriter& file, size_t index) const;
  void write_usage(StateWriter& file, size_t index) const;
  const uint8_t* history_at(size_t index) const;

  Bytes body_;
  const flank_model& model_;
};

}  // namespace flank
