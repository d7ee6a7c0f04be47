#include "storage/state_file.h"

#include "storage/state_version_1.h"

namespace flank {

template <typename File>
void StateFile::Saved::fields(File& file, const flank_model& model) {
  uint32_t checksum = model.checksum;
  file.text("tool", moment.tool);
  file.whole("alarms", moment.latched, 0, FLANK_ALARM_SENSOR_FAULT - 1);
  file.whole("cut_length", moment.cut_length, 0, FLANK_MAX_CUT_SAMPLES);
  file.whole("in_window", moment.in_window, 0, 1);
  file.whole("frame", frame);
  file.whole("model", checksum);
  if (checksum != model.checksum) return;
  file.group("surroundings", [&](auto& group) {
    context.fields(group);
    drift.fields(group);
  });
}

void StateFile::place(Arena& arena, const flank_model& model) {
  migrated_ = arena.take<uint8_t>(StateVersion1::most_group_size(model));
}

StateFile::Moment StateFile::now() const {
  const Segmenter& segmenter = spindle_.segmenter;
  const bool is_counted = cut_.is_counted();
  Moment moment{is_counted ? segmenter.length() : 0,
                is_counted && segmenter.in_window(),
                uint32_t(spindle_.alarms.latched()),
                {}};
  std::memcpy(moment.tool, spindle_.tools.current_id(), sizeof moment.tool);
  return moment;
}

void StateFile::write_spindle(StateWriter& file) const {
  file.group("spindle", [&](auto& group) { saved_now().fields(group, *spindle_.model); });
}

void StateFile::write_tool(StateWriter& file, Tool& tool) const {
  file.group("tool", [&](auto& group) { tool.fields(group, *spindle_.model); });
}

size_t StateFile::size_with(size_t tools) const {
  return kHeaderBytes + spindle_size_ + tools * tool_size_ + kChecksumBytes;
}

void StateFile::measure() {
  StateWriter spindle, tool;
  write_spindle(spindle);
  write_tool(tool, spindle_.tools.spare());
  spindle_size_ = spindle.size();
  tool_size_ = tool.size();
}

flank_result StateFile::save(Buffer buffer, size_t& size) const {
  size = size_with(spindle_.tools.known());
  if (buffer.room < size) return FLANK_NO_MEMORY;
  StateWriter file(buffer.data + kHeaderBytes);
  write_spindle(file);
  spindle_.tools.each([&](Tool& tool) { write_tool(file, tool); });
  close_container(buffer.data, size, kStateMagic);
  return FLANK_OK;
}

size_t StateFile::most_changes_size() const {
  return spindle_size_ + sizeof(Section) + kNameBytes + tool_size_;
}

flank_result StateFile::save_changes(Buffer buffer, size_t& size) {
  Tools& tools = spindle_.tools;
  const Moment moment = now();
  size = 0;
  if (buffer.room < most_changes_size()) return FLANK_NO_MEMORY;
  if (!tools.has_change() && std::memcmp(&moment, &last_saved_, sizeof moment) == 0)
    return FLANK_OK;
  last_saved_ = moment;
  StateWriter file(buffer.data);
  write_spindle(file);
  if (tools.has_change()) {
    tools.take_change([&](const Tools::Change& change) {
      if (change.forgotten) file.text("forgotten", change.forgotten);
      if (change.tool) write_tool(file, *change.tool);
    });
  }
  size = file.size();
  return tools.has_change() ? FLANK_MORE : FLANK_OK;
}

// Groups of version 1 are rewritten one at a time, and from there on read like any other.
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
  const StateVersion1 old(state.body, *spindle_.model);
  flank_result result = old.is_whole() ? FLANK_OK : FLANK_DAMAGED;
  for (size_t group = 0; result == FLANK_OK && group < old.groups(); ++group)
    result = visit_all(old.migrate(group, migrated_));
  return result;
}

flank_result StateFile::restore(Bytes bytes) {
  Container state;
  const char* why;
  if (const flank_result opened = state.open(bytes, kStateMagic, why)) return opened;
  const flank_model& model = *spindle_.model;
  Tools& tools = spindle_.tools;
  const auto read = [&](const SectionCursor& group, auto& into) {
    return StateReader::read(group.data(), [&](auto& file) { into.fields(file, model); });
  };

  Saved saved = saved_now();
  saved.drift.interrupt(saved.context.length());
  size_t spindles = 0, known = 0;
  const flank_result checked = each_group(state, [&](const SectionCursor& group) {
    if (group.is("spindle")) return ++spindles, read(group, saved);
    if (group.is("tool"))
      return ++known > tools.most() ? FLANK_TOO_LARGE : read(group, tools.spare());
    return group.section.is_required ? FLANK_NEWER_FORMAT : FLANK_OK;
  });
  if (checked != FLANK_OK) return checked;
  if (spindles != 1 || !saved.drift.is_valid()) return FLANK_DAMAGED;

  tools.clear();
  each_group(state, [&](const SectionCursor& group) {
    if (group.is("tool")) tools.add_saved([&](Tool& tool) { read(group, tool); });
    return FLANK_OK;
  });
  resume(saved);
  return FLANK_OK;
}

void StateFile::resume(const Saved& saved) {
  const Setup& setup = spindle_.setup();
  spindle_.tools.select(saved.moment.tool);
  spindle_.alarms = Alarms(saved.moment.latched);
  spindle_.watchdog.trust_starts();
  spindle_.frame = saved.frame;
  spindle_.context = saved.context;
  spindle_.drift = saved.drift;
  spindle_.drift.set_in_doubt(saved.frame == 0 &&
                              saved.drift.levels()[setup.leading_channel()] != 0);
  // The advice held is from before this cut, whose own estimate will never come.
  if (Tool* tool = spindle_.tools.current(); tool && saved.moment.in_window)
    tool->note_cut(Evidence(FLANK_REASON_INTERRUPTED), spindle_.limits);
  if (saved.moment.cut_length > 0 && setup.has_trigger() && !setup.repeats)
    cut_.wait_out(saved.moment.cut_length);
  last_saved_ = now();
}

}  // namespace flank
