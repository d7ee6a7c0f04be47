// Writes and reads the groups that a state has many of.
#pragma once

#include "format/state_fields.h"
#include "phases/spindle.h"

namespace flank {

class Records {
 public:
  // The most that a group of each kind takes, apart from what is shelved.
  struct Sizes {
    size_t type, tool, operation, usage;
  };

  // Of a state that is being tried.
  struct Counts {
    size_t tools, operations, usages;
  };

  explicit Records(Spindle& spindle) : spindle_(spindle) {}

  void place(Arena& arena, const flank_options& options);
  Sizes measure() const;
  size_t shelf_room() const { return shelf_.room(); }

  void write(StateWriter& file, ToolType& type) const;
  void write_all(StateWriter& file) const;
  bool has_change();
  void write_change(StateWriter& file);

  // Every group is tried before the tables are cleared and any is read.
  flank_result try_out(const SectionCursor& group, Counts& counts) const;
  bool has_an_id_twice(const Counts& counts) const;
  void clear();
  void read(const SectionCursor& group);

 private:
  void write(StateWriter& file, Name id, Tool& tool) const;
  void write(StateWriter& file, OperationKey key, Operation& operation) const;
  void write(StateWriter& file, OperationKey key, Usage& usage) const;
  template <typename File>
  bool head(File& file, const char* kind, OperationKey& key) const;
  // False if it was learned from other signals.
  bool read_key(const SectionCursor& group, OperationKey& key) const;
  flank_result read(const SectionCursor& group, OperationKey key, Operation& operation) const;
  flank_result read(const SectionCursor& group, OperationKey key, Usage& usage) const;
  flank_result read(const SectionCursor& group, Tool& tool) const;
  flank_result read_type(const SectionCursor& group, bool is_trial) const;

  Spindle& spindle_;
  Shelf shelf_;
  Name* tried_ids_;
};

}  // namespace flank
