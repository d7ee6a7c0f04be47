// A section is a named matrix, or a group of further sections. Files are runs of them.
#pragma once

#include "format/container.h"

namespace flank {

constexpr int kNameBytes = FLANK_MAX_NAME_BYTES + 1;
constexpr uint16_t kGroup = FLANK_GROUP;  // one row, with a column for each byte

struct Section {
  size_t data_size() const;
  size_t size() const;  // with its head and its padding

  char name[52];
  uint16_t element;
  uint16_t is_required;  // a reader that does not know it would misread the file
  uint32_t rows, columns;
};

// Walks through a run of sections, at any alignment.
class SectionCursor {
 public:
  explicit SectionCursor(Bytes run) : rest_(run) {}

  // False at the end, or at a section that is not sound: then there is a `problem`.
  bool next();
  bool is(const char* name) const;
  Bytes data() const { return {start_ + sizeof(Section), section.data_size()}; }
  Bytes whole() const { return {start_, section.size()}; }

  Section section;
  const char* problem = nullptr;

 private:
  const char* check() const;

  Bytes rest_;
  const uint8_t* start_ = nullptr;
};

}  // namespace flank
