#include "storage/state_file.h"

#include "storage/state_version_1.h"

namespace flank {

template <typename File>
void StateFile::Saved::fields(File& file, const flank_model& model) {
  uint32_t checksum = model.checksum;
  moment.tool.fields(file, "tool");
  moment.operation.fields(file, "operation");
  moment.model.fields(file, "tool_model");
  file.whole("alarms", moment.latched, 0, FLANK_ALARM_SENSOR_FAULT - 1);
  file.whole("cut_length", moment.cut_length, 0, FLANK_MAX_CUT_SAMPLES);
  file.whole("in_window", moment.in_window, 0, 1);
  file.whole("frame", frame);
  file.whole("model", checksum);
  if (checksum == model.checksum)
    file.group("surroundings", [&](auto& group) { drift.fields(group); });
}

void StateFile::place(Arena& arena, const flank_model& model, const flank_options& options) {
  records_.place(arena, options);
  migrated_.room = StateVersion1::most_size(model);
  migrated_.data = arena.take<uint8_t>(migrated_.room);
}

StateFile::Moment StateFile::now() const {
  const Segmenter& segmenter = spindle_.segmenter;
  const bool is_counted = cut_.is_counted();
  return {
      is_counted ? segmenter.length() : 0, is_counted && segmenter.in_window(),
      uint32_t(spindle_.alarms.latched()), spindle_.tools.current_id(),
      spindle_.operations.name(),          spindle_.tools.current() ? Name() : spindle_.type->name};
}

void StateFile::write_spindle(StateWriter& file) const {
  file.group("spindle", [&](auto& group) { saved_now().fields(group, first_model()); });
}

void StateFile::measure() {
  StateWriter spindle;
  write_spindle(spindle);
  spindle_size_ = spindle.size();
  sizes_ = records_.measure();
}

size_t StateFile::most_size() const {
  return kHeaderBytes + spindle_size_ + spindle_.magazine.count() * sizes_.type +
         spindle_.tools.table.most() * sizes_.tool +
         spindle_.operations.table.most() * (sizes_.operation + sizes_.usage) +
         records_.shelf_room() + kChecksumBytes;
}

flank_result StateFile::save(Buffer buffer, size_t& size) const {
  const auto write = [&](StateWriter file) {
    write_spindle(file);
    records_.write_all(file);
    return file.size();
  };
  size = kHeaderBytes + write(StateWriter()) + kChecksumBytes;
  if (buffer.room < size) return FLANK_NO_MEMORY;
  write(StateWriter(buffer.data + kHeaderBytes));
  close_container(buffer.data, size, kStateMagic);
  return FLANK_OK;
}

size_t StateFile::most_changes_size() const {
  constexpr size_t kForgotten = 1024;
  return spindle_size_ + sizes_.type + kForgotten + Shelf::kMostInOne +
         std::max({sizes_.tool, sizes_.operation, sizes_.usage});
}

flank_result StateFile::save_changes(Buffer buffer, size_t& size) {
  const Moment moment = now();
  size = 0;
  if (buffer.room < most_changes_size()) return FLANK_NO_MEMORY;
  if (!records_.has_change() && std::memcmp(&moment, &last_saved_, sizeof moment) == 0)
    return FLANK_OK;
  last_saved_ = moment;
  StateWriter file(buffer.data);
  write_spindle(file);
  records_.write(file, *spindle_.type);
  records_.write_change(file);
  size = file.size();
  return records_.has_change() ? FLANK_MORE : FLANK_OK;
}

flank_result StateFile::save_references(Buffer buffer, size_t& size) const {
  const ToolType& type = spindle_.magazine[Magazine::kDefault];
  const auto write = [&](StateWriter file) {
    spindle_.operations.table.each([&](OperationKey key, Operation& operation) {
      if (!(key.model == type.name) || operation.reference.is_learning(type.setup)) return;
      file.group("operation", [&](auto& group) {
        Starts::fields(group, key.operation.text, operation.reference, type.setup.channels.count);
      });
    });
    return file.size();
  };
  size = write(StateWriter());
  if (buffer.room < size) return FLANK_NO_MEMORY;
  write(StateWriter(buffer.data));
  return FLANK_OK;
}

// Version 1 is rewritten a tool at a time, and from there on read like any other.
template <typename Visit>
flank_result StateFile::each_group(const Container& state, Visit visit) const {
  const auto visit_all = [&](Bytes groups) {
    SectionCursor cursor(groups);
    while (cursor.next()) {
      if (const flank_result result = visit(cursor)) return result;
    }
    return cursor.problem ? FLANK_DAMAGED : FLANK_OK;
  };
  if (state.version > 1) return visit_all(state.body);
  if (StateVersion1::most_size(first_model()) > migrated_.room) return FLANK_NO_MEMORY;
  const StateVersion1 old(state.body, first_model());
  flank_result result = old.is_whole() ? FLANK_OK : FLANK_DAMAGED;
  for (size_t part = 0; result == FLANK_OK && part < old.parts(); ++part)
    result = visit_all(old.migrate(part, migrated_.data));
  return result;
}

flank_result StateFile::restore(Bytes bytes) {
  Container state;
  const char* why;
  if (const flank_result opened = state.open(bytes, kStateMagic, why)) return opened;
  Saved saved = saved_now();
  saved.moment.operation = saved.moment.model = {};
  saved.drift.interrupt(spindle_.drift_length);
  size_t spindles = 0;
  Records::Counts counts{};
  const flank_result checked = each_group(state, [&](const SectionCursor& group) {
    if (!group.is("spindle")) return records_.try_out(group, counts);
    ++spindles;
    return StateReader::read(group.data(), [&](auto& file) { saved.fields(file, first_model()); });
  });
  if (checked != FLANK_OK) return checked;
  if (spindles != 1 || records_.has_an_id_twice(counts) || !saved.drift.is_valid())
    return FLANK_DAMAGED;

  records_.clear();
  each_group(state, [&](const SectionCursor& group) { return records_.read(group), FLANK_OK; });
  resume(saved);
  return FLANK_OK;
}

void StateFile::resume(const Saved& saved) {
  ToolType* type = spindle_.magazine.find(saved.moment.model.text);
  spindle_.tools.select(saved.moment.tool, type ? type : &spindle_.magazine[Magazine::kNone]);
  spindle_.operations.set_name(saved.moment.operation);
  spindle_.cue();
  const Setup& setup = spindle_.setup();
  spindle_.alarms = Alarms(saved.moment.latched);
  spindle_.watchdog.trust_starts();
  spindle_.frame = saved.frame;
  spindle_.drift = saved.drift;
  spindle_.drift.set_in_doubt(saved.frame == 0 &&
                              saved.drift.levels()[setup.leading_channel()] != 0);
  // The advice held is from before this cut, whose own estimate will never come.
  if (Tool* tool = spindle_.tools.current(); tool && saved.moment.in_window)
    tool->note_cut(Evidence(FLANK_REASON_INTERRUPTED));
  if (saved.moment.cut_length > 0 && setup.has_trigger() && !setup.repeats)
    cut_.wait_out(saved.moment.cut_length);
  last_saved_ = now();
}

}  // namespace flank
