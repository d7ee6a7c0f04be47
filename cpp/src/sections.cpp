#include "sections.h"

#include <cmath>
#include <cstdio>

namespace flank {

Tag::Tag(const char* pattern, int first, int second) {
  std::snprintf(text, sizeof text, pattern, first, second);
}

Tag Tag::operator/(const char* child) const {
  Tag joined = *this;
  const size_t length = std::strlen(text);
  std::snprintf(joined.text + length, sizeof text - length, ".%s", child);
  return joined;
}

bool Names::operator==(const Names& other) const {
  for (int i = 0; i < count && i < other.count; ++i) {
    if (std::strcmp((*this)[i], other[i]) != 0) return false;
  }
  return count == other.count;
}

void Sections::index(const uint8_t* body, size_t size) {
  while (size > 0) {
    const Tag place("number %d", count_ + 1);
    if (!require(count_ < kMaxSections, place, "is one too many")) return;
    if (!require(size >= sizeof(Section), place, "is cut short")) return;
    const auto* section = reinterpret_cast<const Section*>(body);
    const uint32_t element = section->element;
    const uint64_t values = uint64_t(section->rows) * section->columns;
    require(section->name[sizeof section->name - 1] == 0, place, "has no name");
    require(element >= FLANK_FLOAT32 && element <= FLANK_TEXT, place, "has an unknown type");
    if (!require(values <= size && section->rows <= size, place, "is cut short")) return;
    const uint64_t bytes = values * (element == FLANK_TEXT ? 1 : element == FLANK_FLOAT32 ? 4 : 8);
    const uint64_t length = sizeof(Section) + round_up<uint64_t>(bytes, 8);
    if (!require(length <= size, place, "is cut short")) return;
    for (size_t row = 1; element == FLANK_TEXT && row <= section->rows && ok(); ++row) {
      const auto* text = static_cast<const char*>(section->data());
      require(values > 0 && text[row * section->columns - 1] == 0, place, "has unended text");
    }
    sections_[count_++] = section;
    body += length;
    size -= length;
  }
}

bool Sections::require(bool condition, const Tag& tag, const char* problem) {
  if (!condition && ok()) {
    result_ = FLANK_DAMAGED;
    std::snprintf(why_, sizeof why_, "section %s %s", tag.text, problem);
  }
  return ok();
}

const Section* Sections::find(const Tag& tag) const {
  for (int i = 0; i < count_ && ok(); ++i) {
    if (std::strcmp(sections_[i]->name, tag.text) == 0) return sections_[i];
  }
  return nullptr;
}

const Section* Sections::need(const Tag& tag, flank_element element) {
  const Section* section = find(tag);
  if (!require(section, tag, "is missing")) return nullptr;
  return require(section->element == uint32_t(element), tag, "has the wrong type") ? section
                                                                                   : nullptr;
}

double Sections::number(const Tag& tag, double low, double high) {
  const Section* section = need(tag, FLANK_FLOAT64);
  if (!require(section && section->rows == 1 && section->columns == 1, tag, "is not one number")) {
    return low;
  }
  const double value = *static_cast<const double*>(section->data());
  return require(value >= low && value <= high, tag, "is out of range") ? value : low;
}

int Sections::whole(const Tag& tag, int low, int high) {
  const double value = number(tag, low, high);
  require(value == int(value), tag, "is not a whole number");
  return int(value);
}

int Sections::extent(const Tag& tag, uint32_t Section::* side, int low, int high) {
  const Section* section = find(tag);
  if (!require(section, tag, "is missing")) return low;
  const int64_t count = section->*side;
  return require(count >= low && count <= high, tag, "is too small or too large") ? int(count)
                                                                                  : low;
}

int Sections::rows(const Tag& tag, int low, int high) {
  return extent(tag, &Section::rows, low, high);
}

int Sections::columns(const Tag& tag, int low, int high) {
  return extent(tag, &Section::columns, low, high);
}

const float* Sections::floats(const Tag& tag, int rows, int columns, Values values) {
  const Section* section = need(tag, FLANK_FLOAT32);
  const bool fits =
      section && section->rows == uint32_t(rows) && section->columns == uint32_t(columns);
  if (!require(fits, tag, "has the wrong shape")) return nullptr;
  const auto* data = static_cast<const float*>(section->data());
  bool allowed = true;
  for (size_t i = 0; i < size_t(rows) * columns; ++i) {
    allowed &=
        std::isfinite(data[i]) || values == (std::isnan(data[i]) ? may_be_nan : may_be_infinite);
  }
  return require(allowed, tag, "holds a value that is not finite") ? data : nullptr;
}

Table Sections::table(const Tag& tag, int rows, int channels, float padding) {
  const Values values = std::isnan(padding)   ? may_be_nan
                        : std::isinf(padding) ? may_be_infinite
                                              : finite;
  const float* data = floats(tag, rows, channels, values);
  const int width = round_up(channels, kQuad);
  Quad* padded = allocate<Quad>(rows * width / kQuad);
  for (int i = 0; i < rows * width && ok(); ++i) {
    padded[i / kQuad][i % kQuad] =
        i % width < channels ? data[i / width * channels + i % width] : padding;
  }
  return {padded, width / kQuad};
}

const float* Sections::indices(const Tag& tag, int rows, int columns, int count) {
  const float* data = floats(tag, rows, columns);
  for (int i = 0; i < rows * columns && ok(); ++i) {
    require(data[i] >= 0 && data[i] < count && data[i] == int(data[i]), tag, "holds a bad index");
  }
  return ok() ? data : nullptr;
}

Names Sections::names(const Tag& tag, int fewest, int most) {
  if (fewest == 0 && !has(tag)) return {};
  const int count = rows(tag, fewest, most);
  columns(tag, kNameBytes, kNameBytes);
  const Section* section = need(tag, FLANK_TEXT);
  return section ? Names{static_cast<const char*>(section->data()), count} : Names{};
}

int Sections::choice(const Tag& tag, std::initializer_list<const char*> options) {
  const Names given = names(tag, 1, 1);
  for (size_t i = 0; i < options.size() && ok(); ++i) {
    if (std::strcmp(given[0], options.begin()[i]) == 0) return int(i);
  }
  require(false, tag, "names nothing known");
  return 0;
}

}  // namespace flank
