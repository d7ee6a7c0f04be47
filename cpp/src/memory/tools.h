// The table of tools, and which of them is in the spindle.
#pragma once

#include "memory/register.h"
#include "memory/tool.h"

namespace flank {

class Tools {
 public:
  // These two put it in the spindle, even if it is not known or there is no room for it.
  void declare(const Name& id, ToolType& type, uint32_t cuts);
  void select(const Name& id, ToolType* type_if_unknown = nullptr);
  void forget(const Name& id);

  Tool* current() const { return current_; }
  const Name& current_id() const { return current_id_; }
  // The type that a tool was given, though it is not known or found no room; or null.
  ToolType* current_type() const { return current_ ? &current_->type() : given_type_; }
  flank_reason why_no_current() const {
    return was_declared_ ? FLANK_REASON_TOO_MANY_TOOLS : FLANK_REASON_NO_TOOL;
  }

  // The model of that name has come, or is another now.
  void attach(const Magazine& magazine, const Name& model);
  void clear();

  // Before a model goes, and the estimates with it.
  void hold_to_limits(const ToolType& type);
  void note_new_limit();

  // Tells the table of what has happened to the current tool.
  void list_change();

  Register<Name, Tool> table;

 private:
  void mount(const Name& id, Tool* tool, ToolType* given_type);

  Tool* current_ = nullptr;
  ToolType* given_type_ = nullptr;
  bool was_declared_ = false;
  Name current_id_;
};

}  // namespace flank
