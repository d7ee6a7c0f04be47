#include "memory/tools.h"

namespace flank {

void Tools::mount(const Name& id, Tool* tool, ToolType* given_type) {
  list_change();
  current_ = tool;
  given_type_ = given_type;
  was_declared_ = false;
  current_id_ = id;
}

void Tools::declare(const Name& id, ToolType& type, uint32_t cuts) {
  Tool* tool = table.find(id);
  const uint32_t edge = tool ? tool->edge() + 1 : 1;
  if (!tool) tool = table.add(id);
  if (tool) *tool = {id, type, cuts, edge};
  mount(id, tool, &type);
  was_declared_ = true;
}

void Tools::select(const Name& id, ToolType* type_if_unknown) {
  mount(id, table.find(id), type_if_unknown);
}

void Tools::forget(const Name& id) {
  if (id == current_id_) mount(id, nullptr, nullptr);
  if (const Tool* tool = table.find(id)) table.remove(*tool);
}

void Tools::attach(const Magazine& magazine, const Name& model) {
  table.each([&](const Name&, Tool& tool) {
    if (!(tool.model_name() == model)) return;
    tool.attach(magazine);
    table.note_change(tool);
  });
}

void Tools::hold_to_limits(const ToolType& type) {
  table.each([&](const Name&, Tool& tool) {
    if (&tool.type() == &type) tool.hold_to_limit();
  });
}

void Tools::note_new_limit() {
  table.each([&](const Name&, Tool& tool) {
    tool.note_new_limit();
    if (tool.has_changed()) table.note_change(tool);
  });
}

void Tools::clear() {
  table.clear();
  current_ = nullptr;
}

void Tools::list_change() {
  if (current_ && current_->has_changed()) table.note_change(*current_);
}

}  // namespace flank
