#include "format/section.h"

#include "base/arena.h"

namespace flank {

size_t Section::data_size() const {
  return size_t(rows) * columns * (element == FLANK_FLOAT32 ? 4 : element == FLANK_FLOAT64 ? 8 : 1);
}

size_t Section::size() const { return sizeof(Section) + round_up<size_t>(data_size(), 8); }

bool SectionCursor::is(const char* name) const { return std::strcmp(section.name, name) == 0; }

bool SectionCursor::next() {
  if (rest_.size == 0) return false;
  start_ = rest_.data;
  if (rest_.size >= sizeof section) std::memcpy(&section, start_, sizeof section);
  if ((problem = check())) return false;
  rest_ = {rest_.data + section.size(), rest_.size - section.size()};
  return true;
}

const char* SectionCursor::check() const {
  if (rest_.size < sizeof section) return "is cut short";
  if (section.name[sizeof section.name - 1] != 0) return "has no name";
  if (section.element < FLANK_FLOAT32 || section.element > kGroup) return "has an unknown type";
  const uint64_t values = uint64_t(section.rows) * section.columns;
  if (values > rest_.size || values > SIZE_MAX / 16 || section.rows > rest_.size ||
      section.size() > rest_.size)
    return "is cut short";
  for (size_t row = 1; section.element == FLANK_TEXT && row <= section.rows; ++row) {
    if (values == 0 || data().data[row * section.columns - 1] != 0) return "has unended text";
  }
  return nullptr;
}

}  // namespace flank
