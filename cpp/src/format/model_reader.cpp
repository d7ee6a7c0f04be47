#include "format/model_reader.h"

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

int Names::index_of(const char* name) const {
  for (int i = 0; i < count; ++i) {
    if (std::strcmp((*this)[i], name) == 0) return i;
  }
  return -1;
}

bool Names::operator==(const Names& other) const {
  for (int i = 0; i < count && i < other.count; ++i) {
    if (std::strcmp((*this)[i], other[i]) != 0) return false;
  }
  return count == other.count;
}

void ModelReader::open(Bytes body) {
  auto* copy = allocate<uint8_t>(body.size);
  if (!copy) return;
  std::memcpy(copy, body.data, body.size);
  SectionCursor cursor({copy, body.size});
  while (cursor.next() && count_ < kMaxSections)
    sections_[count_++] = reinterpret_cast<const Section*>(cursor.whole().data);
  const Tag place("number %d", count_ + 1);
  require(!cursor.problem, place, cursor.problem);
  require(count_ < kMaxSections, place, "is one too many");
}

void ModelReader::close() {
  for (int i = 0; i < count_ && ok(); ++i) {
    if (was_read_[i] || !sections_[i]->is_required) continue;
    result_ = FLANK_NEWER_FORMAT;
    std::snprintf(why_, sizeof why_, "section %s is required, and not known", sections_[i]->name);
  }
}

bool ModelReader::require(bool condition, const Tag& tag, const char* problem) {
  if (!condition && ok()) {
    result_ = FLANK_DAMAGED;
    std::snprintf(why_, sizeof why_, "section %s %s", tag.text, problem);
  }
  return ok();
}

const Section* ModelReader::find(const Tag& tag) {
  for (int i = 0; i < count_ && ok(); ++i) {
    if (std::strcmp(sections_[i]->name, tag.text) != 0) continue;
    was_read_[i] = true;
    return sections_[i];
  }
  return nullptr;
}

const Section* ModelReader::need(const Tag& tag, flank_element element) {
  const Section* section = find(tag);
  if (!require(section, tag, "is missing")) return nullptr;
  return require(section->element == uint32_t(element), tag, "has the wrong type") ? section
                                                                                   : nullptr;
}

double ModelReader::number(const Tag& tag, double low, double high) {
  const Section* section = need(tag, FLANK_FLOAT64);
  if (!require(section && section->rows == 1 && section->columns == 1, tag, "is not one number")) {
    return low;
  }
  const double value = *reinterpret_cast<const double*>(section + 1);
  return require(value >= low && value <= high, tag, "is out of range") ? value : low;
}

int ModelReader::whole(const Tag& tag, int low, int high) {
  const double value = number(tag, low, high);
  require(value == int(value), tag, "is not a whole number");
  return int(value);
}

int ModelReader::extent(const Tag& tag, uint32_t Section::* side, int low, int high) {
  const Section* section = find(tag);
  if (!require(section, tag, "is missing")) return low;
  const int64_t count = section->*side;
  return require(count >= low && count <= high, tag, "is too small or too large") ? int(count)
                                                                                  : low;
}

int ModelReader::rows(const Tag& tag, int low, int high) {
  return extent(tag, &Section::rows, low, high);
}

int ModelReader::columns(const Tag& tag, int low, int high) {
  return extent(tag, &Section::columns, low, high);
}

const float* ModelReader::floats(const Tag& tag, int rows, int columns, Values values) {
  const Section* section = need(tag, FLANK_FLOAT32);
  const bool fits =
      section && section->rows == uint32_t(rows) && section->columns == uint32_t(columns);
  if (!require(fits, tag, "has the wrong shape")) return nullptr;
  const auto* data = reinterpret_cast<const float*>(section + 1);
  bool allowed = true;
  for (size_t i = 0; i < size_t(rows) * columns; ++i) {
    allowed &=
        std::isfinite(data[i]) || values == (std::isnan(data[i]) ? may_be_nan : may_be_infinite);
  }
  return require(allowed, tag, "holds a value that is not finite") ? data : nullptr;
}

Table ModelReader::table(const Tag& tag, int rows, int channels, float padding) {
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

const float* ModelReader::indices(const Tag& tag, int rows, int columns, int count) {
  const float* data = floats(tag, rows, columns);
  for (int i = 0; i < rows * columns && ok(); ++i) {
    require(data[i] >= 0 && data[i] < count && data[i] == int(data[i]), tag, "holds a bad index");
  }
  return ok() ? data : nullptr;
}

Names ModelReader::names(const Tag& tag, int fewest, int most) {
  if (fewest == 0 && !has(tag)) return {};
  const int count = rows(tag, fewest, most);
  columns(tag, kNameBytes, kNameBytes);
  const Section* section = need(tag, FLANK_TEXT);
  return section ? Names{reinterpret_cast<const char*>(section + 1), count} : Names{};
}

Bytes ModelReader::group(const Tag& tag) {
  const Section* section = has(tag) ? need(tag, FLANK_GROUP) : nullptr;
  return section ? Bytes{reinterpret_cast<const uint8_t*>(section + 1), section->data_size()}
                 : Bytes{};
}

int ModelReader::choice(const Tag& tag, std::initializer_list<const char*> options) {
  const Names given = names(tag, 1, 1);
  for (size_t i = 0; i < options.size() && ok(); ++i) {
    if (std::strcmp(given[0], options.begin()[i]) == 0) return int(i);
  }
  require(false, tag, "names nothing known");
  return 0;
}

}  // namespace flank
