// The tables of operations and of their use by tools, and which operation comes next.
#pragma once

#include "memory/register.h"
#include "memory/usage.h"

namespace flank {

class Operations {
 public:
  // What a cut works on. Without room it gets stand-ins, which last only for that cut.
  struct Taken {
    Operation* operation;
    Usage *usage, *first_usage;
    uint32_t hash;
    bool had_room;
  };

  void place(Arena& arena, size_t most, int quads);

  // "" stands for the tool's own. It takes a `cue` to act.
  void set_name(const Name& name) { name_ = name; }
  const Name& name() const { return name_; }

  // Looks up what the next cut will be.
  void cue(const ToolType& type, const Name& tool_id);
  // What is known of that, or null.
  const Reference* reference() const { return reference_; }
  const Edge* edge(const Tool* tool) const;

  // As the cut starts, and whenever it has changed what it took.
  Taken take(const ToolType& type, const Tool* tool);
  void note_change(const Taken& taken);

  // For a tool that was never declared, and so cannot keep count itself.
  void relearn();
  void forget_tool(const Name& id);
  void forget(const Name& name);
  // The model of that type has come, or is another now.
  void attach(const ToolType& type);

  // Each empties an entry of its table. `type` is null while absent.
  void reset(Operation& operation) const;
  void reset(Usage& usage, const ToolType* type) const;

  Register<OperationKey, Operation> table;
  Register<OperationKey, Usage> usages;

 private:
  OperationKey shared_key() const;
  Usage* usage_for(const OperationKey& key, const ToolType& type, const Tool* tool, Usage* found);

  Name name_;
  OperationKey key_;  // of the next cut's usage
  Operation* operation_ = nullptr;
  Usage* usage_ = nullptr;
  const Reference* reference_ = nullptr;
  Quad *operation_storage_, *usage_storage_;
  int quads_;
};

}  // namespace flank
