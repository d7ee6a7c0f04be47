#include "storage/merge.h"

#include "format/state_fields.h"

namespace flank {
namespace {

// What tells a group from the others: its first field, which a note that it is forgotten holds too.
Bytes identity(const SectionCursor& part) {
  SectionCursor field(part.data());
  if (part.section.element == kGroup && !part.is("spindle") && field.next()) return field.whole();
  return {reinterpret_cast<const uint8_t*>(part.section.name), std::strlen(part.section.name)};
}

// The part of `run` that stands for the same thing as `part`, if any.
bool find_like(const SectionCursor& part, SectionCursor& run) {
  const Bytes wanted = identity(part);
  while (run.next()) {
    const Bytes found = identity(run);
    if (found.size == wanted.size && std::memcmp(found.data, wanted.data, found.size) == 0)
      return true;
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
    if (!change.is("forgotten") && !find_like(change, older)) merged.append(change.whole());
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
