#include "storage/records.h"

namespace flank {
namespace {

constexpr size_t kShelfForATool = 2048, kShelfForAUsage = 1024;

const flank_model* model_of(const ToolType* type) { return type ? type->model : nullptr; }

}  // namespace

void Records::place(Arena& arena, const flank_options& options) {
  tried_ids_ = arena.take<Name>(options.max_tools);
  shelf_.place(arena, Shelf::kMostInOne + options.max_tools * kShelfForATool +
                          options.max_operations * kShelfForAUsage);
}

template <typename File>
bool Records::head(File& file, const char* kind, OperationKey& key) const {
  const uint32_t ours = spindle_.magazine[Magazine::kDefault].model->stream_checksum;
  uint32_t stream = ours;
  key.fields(file, kind);
  file.whole("stream", stream);
  return stream == ours;
}

void Records::write(StateWriter& file, ToolType& type) const {
  file.group("type", [&](auto& group) {
    type.name.fields(group, "name");
    type.fields(group);
  });
}

void Records::write(StateWriter& file, Name, Tool& tool) const {
  file.group("tool", [&](auto& group) { tool.fields(group, spindle_.magazine); });
}

void Records::write(StateWriter& file, OperationKey key, Operation& operation) const {
  file.group("operation", [&](auto& group) {
    head(group, "operation", key);
    operation.fields(group, spindle_.setup().channels.count);
  });
}

void Records::write(StateWriter& file, OperationKey key, Usage& usage) const {
  file.group("usage", [&](auto& group) {
    head(group, "usage", key);
    usage.fields(group, model_of(spindle_.magazine.find(key.model.text)));
  });
}

Records::Sizes Records::measure() const {
  Sizes most{};
  const auto grow = [&](size_t& size, auto&&... record) {
    StateWriter file;
    write(file, record...);
    size = std::max(size, file.size());
  };
  Operation operation{};
  Usage usage{};
  operation.reference.start = operation.reference.rises = operation.reference.falls =
      operation.reference.swings = usage.edge.usual = usage.edge.other =
          Profile::to_measure(spindle_.setup().quads());
  grow(most.operation, OperationKey{}, operation);
  for (int i = 0; i < spindle_.magazine.count(); ++i) {
    ToolType& type = spindle_.magazine[i];
    Tool tool({}, type, 0, 0);
    usage.earlier = {{nullptr, type.model->head}};
    grow(most.type, type);
    grow(most.tool, Name(), tool);
    grow(most.usage, OperationKey{type.name, {}, {}, 0}, usage);
  }
  return most;
}

void Records::write_all(StateWriter& file) const {
  const auto write_one = [&](const auto& key, auto& entry) { write(file, key, entry); };
  for (int i = 0; i < spindle_.magazine.count(); ++i) write(file, spindle_.magazine[i]);
  spindle_.tools.table.each(write_one);
  spindle_.operations.table.each(write_one);
  spindle_.operations.usages.each(write_one);
}

bool Records::has_change() {
  spindle_.tools.list_change();
  return spindle_.tools.table.has_change() || spindle_.operations.table.has_change() ||
         spindle_.operations.usages.has_change();
}

// Counts matter most, so tools go first.
void Records::write_change(StateWriter& file) {
  const auto forget = [&](const char* kind) {
    return [&file, kind](auto key) {
      file.group("forgotten", [&](auto& group) { key.fields(group, kind); });
    };
  };
  const auto write_one = [&](const auto& key, auto& entry) { write(file, key, entry); };
  Operations& operations = spindle_.operations;
  if (spindle_.tools.table.has_change()) {
    spindle_.tools.table.take_change(forget("id"), [&](const Name& id, Tool& tool) {
      write(file, id, tool);
      tool.note_saved();
    });
  } else if (operations.table.has_change()) {
    operations.table.take_change(forget("operation"), write_one);
  } else if (operations.usages.has_change()) {
    operations.usages.take_change(forget("usage"), write_one);
  }
}

bool Records::read_key(const SectionCursor& group, OperationKey& key) const {
  StateReader reader(group.data());
  return head(reader, group.section.name, key);
}

flank_result Records::read(const SectionCursor& group, Tool& tool) const {
  tool = {};
  return StateReader::read(group.data(), [&](auto& file) { tool.fields(file, spindle_.magazine); });
}

flank_result Records::read(const SectionCursor& group, OperationKey key,
                           Operation& operation) const {
  spindle_.operations.reset(operation);
  return StateReader::read(group.data(), [&](auto& file) {
    head(file, "operation", key);
    operation.fields(file, spindle_.setup().channels.count);
  });
}

flank_result Records::read(const SectionCursor& group, OperationKey key, Usage& usage) const {
  const ToolType* type = spindle_.magazine.find(key.model.text);
  spindle_.operations.reset(usage, type);
  return StateReader::read(group.data(), [&](auto& file) {
    head(file, "usage", key);
    usage.fields(file, model_of(type));
  });
}

flank_result Records::read_type(const SectionCursor& group, bool is_trial) const {
  Name name;
  StateReader reader(group.data());
  name.fields(reader, "name");
  ToolType* type = spindle_.magazine.find(name.text);
  if (!type) return FLANK_OK;
  ToolType copy = *type;
  return StateReader::read(group.data(), [&](auto& file) {
    name.fields(file, "name");
    (is_trial ? copy : *type).fields(file);
  });
}

flank_result Records::try_out(const SectionCursor& group, Counts& counts) const {
  const auto try_in = [&](const auto& table, size_t& count) {
    OperationKey key;
    if (!read_key(group, key)) return FLANK_OK;
    return ++count > table.most() ? FLANK_TOO_LARGE : read(group, key, table.spare());
  };
  const auto& tools = spindle_.tools.table;
  if (group.is("type")) return read_type(group, true);
  if (group.is("tool")) {
    if (counts.tools == tools.most()) return FLANK_TOO_LARGE;
    const flank_result result = read(group, tools.spare());
    tried_ids_[counts.tools++] = tools.spare().id();
    return result;
  }
  if (group.is("operation")) return try_in(spindle_.operations.table, counts.operations);
  if (group.is("usage")) return try_in(spindle_.operations.usages, counts.usages);
  return group.section.is_required ? FLANK_NEWER_FORMAT : FLANK_OK;
}

bool Records::has_an_id_twice(const Counts& counts) const {
  Name* end = tried_ids_ + counts.tools;
  std::sort(tried_ids_, end,
            [](const Name& a, const Name& b) { return std::strcmp(a.text, b.text) < 0; });
  return std::adjacent_find(tried_ids_, end) != end;
}

void Records::clear() {
  spindle_.tools.clear();
  spindle_.operations.table.clear();
  spindle_.operations.usages.clear();
  shelf_.clear();
}

void Records::read(const SectionCursor& group) {
  const auto entry_for = [](auto& table, const auto& key) -> auto& {
    auto* entry = table.find(key);
    if (!entry) entry = table.add(key);
    table.note_saved(*entry);
    return *entry;
  };
  OperationKey key;
  if (group.is("type")) {
    read_type(group, false);
  } else if (group.is("tool")) {
    Tool saved;
    read(group, saved);
    saved.shelve(shelf_);
    saved.note_saved();
    entry_for(spindle_.tools.table, saved.id()) = saved;
  } else if (group.is("operation") && read_key(group, key)) {
    read(group, key, entry_for(spindle_.operations.table, key));
  } else if (group.is("usage") && read_key(group, key)) {
    Usage& usage = entry_for(spindle_.operations.usages, key);
    read(group, key, usage);
    usage.shelved.bytes = shelf_.keep(usage.shelved.bytes);
  }
}

}  // namespace flank
