#include "storage/merge.h"

#include "format/state_fields.h"

namespace flank {
namespace {

// The id in a tool's group or a note that one was forgotten; empty for anything else.
const char* id_in(const SectionCursor& part) {
  const auto text = [](const SectionCursor& at) {
    const bool is_text = at.section.element == FLANK_TEXT && at.section.rows == 1;
    return is_text ? reinterpret_cast<const char*>(at.data().data) : "";
  };
  if (part.is("forgotten")) return text(part);
  for (SectionCursor field(part.data()); part.is("tool") && field.next();) {
    if (field.is("id")) return text(field);
  }
  return "";
}

// The part of `run` that stands for the same thing as `part`, if any.
bool find_like(const SectionCursor& part, SectionCursor& run) {
  const char* id = id_in(part);
  while (run.next()) {
    if (*id ? std::strcmp(id, id_in(run)) == 0 : run.is(part.section.name)) return true;
  }
  return false;
}

bool merge(Bytes state, Bytes changes, StateWriter& merged) {
  SectionCursor old(state), change(changes);
  while (old.next()) {
    SectionCursor newer(changes);
    const SectionCursor& kept = find_like(old, newer) ? newer : old;
    if (!kept.is("forgotten")) merged.append(kept.whole());
  }
  while (change.next()) {
    SectionCursor older(state);
    if (change.is("tool") && !find_like(change, older)) merged.append(change.whole());
  }
  return !old.problem && !change.problem;
}

}  // namespace

flank_result merge_changes(Bytes state, Bytes changes, Buffer merged, size_t& size) {
  Container old;
  const char* why;
  if (const flank_result opened = old.open(state, kStateMagic, why)) return opened;
  if (old.version != kFormatVersion) return FLANK_BAD_ARGUMENT;
  StateWriter measure;
  if (!merge(old.body, changes, measure)) return FLANK_DAMAGED;
  size = kHeaderBytes + measure.size() + kChecksumBytes;
  if (merged.room < size) return FLANK_NO_MEMORY;
  StateWriter file(merged.data + kHeaderBytes);
  merge(old.body, changes, file);
  close_container(merged.data, size, kStateMagic);
  return FLANK_OK;
}

}  // namespace flank
