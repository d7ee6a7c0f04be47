// Checked access to the sections of a model file.
#pragma once

#include <initializer_list>

#include "base/arena.h"
#include "base/quad.h"
#include "format/section.h"

namespace flank {

constexpr int kMaxSections = 1024;

// A section's name, from a pattern with up to two %d.
struct Tag {
  Tag(const char* pattern, int first = 0, int second = 0);
  Tag operator/(const char* child) const;
  char text[sizeof Section::name];
};

struct Names {
  const char* rows = nullptr;
  int count = 0;

  const char* operator[](size_t i) const {
    return i < size_t(count) ? rows + i * kNameBytes : nullptr;
  }
  int index_of(const char* name) const;  // or -1
  bool operator==(const Names& other) const;
};

// The first failure sticks, and later reads give harmless values. So a loader reads straight
// through, and checks ok() before it follows a pointer.
class ModelReader {
 public:
  enum Values { finite, may_be_infinite, may_be_nan };

  // Keeps a copy of the file's body.
  void open(Bytes body);

  // Refuses the file if a required section was never asked for.
  void close();

  const Section* at(size_t i) const { return i < size_t(count_) ? sections_[i] : nullptr; }
  bool has(const Tag& tag) { return find(tag) != nullptr; }

  double number(const Tag& tag, double low, double high);
  double number_or(double absent, const Tag& tag, double low, double high) {
    return has(tag) ? number(tag, low, high) : absent;
  }
  int whole(const Tag& tag, int low, int high);
  int rows(const Tag& tag, int low, int high);
  int columns(const Tag& tag, int low, int high);
  const float* floats(const Tag& tag, int rows, int columns, Values values = finite);
  // The padding is a value that the table may hold too: finite, infinite or NaN.
  Table table(const Tag& tag, int rows, int channels, float padding);
  const float* indices(const Tag& tag, int rows, int columns, int count);
  Names names(const Tag& tag, int fewest, int most);
  Bytes group(const Tag& tag);  // empty if absent
  int choice(const Tag& tag, std::initializer_list<const char*> options);

  template <typename T>
  T* allocate(size_t count) {
    T* block = ok() ? heap.take<T>(count) : nullptr;
    if (!block && ok()) result_ = FLANK_NO_MEMORY;
    return block;
  }

  bool require(bool condition, const Tag& tag, const char* problem);
  bool ok() const { return result_ == FLANK_OK; }
  flank_result result() const { return result_; }
  const char* why() const { return why_; }

  Heap heap;

 private:
  const Section* find(const Tag& tag);
  const Section* need(const Tag& tag, flank_element element);
  int extent(const Tag& tag, uint32_t Section::* side, int low, int high);

  const Section* sections_[kMaxSections];
  bool was_read_[kMaxSections] = {};
  int count_ = 0;
  flank_result result_ = FLANK_OK;
  char why_[128] = "";
};

}  // namespace flank
