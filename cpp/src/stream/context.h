// What the controller has said of the cuts to come, and how long that makes them.
#pragma once

#include <algorithm>
#include <cmath>

#include "stream/setup.h"

namespace flank {

class Context {
 public:
  Context() { std::fill_n(values_, FLANK_MAX_CONTEXT, NAN); }

  void attach(const Setup& setup) {
    setup_ = &setup;
    length_ = setup.cut_length(values_);
  }
  void set(const float* values) {
    std::copy_n(values, FLANK_MAX_CONTEXT, values_);
    attach(*setup_);
  }

  const float* values() const { return values_; }
  bool gives_length() const { return length_ != 0; }
  uint32_t length() const { return gives_length() ? length_ : setup_->samples; }

  template <typename File>
  void fields(File& file) {
    file.reals("context", values_, FLANK_MAX_CONTEXT);
    attach(*setup_);
  }

 private:
  const Setup* setup_;
  uint32_t length_;
  float values_[FLANK_MAX_CONTEXT];
};

}  // namespace flank
