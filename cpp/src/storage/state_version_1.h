// States of format version 1 were copies of structs. This rewrites them as today's groups.
#pragma once

#include "format/state_fields.h"
#include "model/model.h"

namespace flank {

class StateVersion1 {
 public:
  static size_t most_group_size(const flank_model& model);

  StateVersion1(Bytes body, const flank_model& model) : body_(body), model_(model) {}

  bool is_whole() const;
  size_t groups() const;  // the spindle, then the tools
  Bytes migrate(size_t group, uint8_t* buffer) const;

 private:
  void write_spindle(StateWriter& file) const;
  void write_tool(StateWriter& file, size_t index) const;

  Bytes body_;
  const flank_model& model_;
};

}  // namespace flank
