// The references that a model brings, so that its operations are guarded from the first cut.
#pragma once

#include "guard/reference.h"

namespace flank {

class Starts {
 public:
  void load(ModelReader& file, const Setup& setup);

  // Null if training had no such operation with these settings.
  const Reference* find(const char* operation, const Settings& settings) const;

  bool is_migrated() const { return is_migrated_; }  // from version 1

  // How a model keeps one.
  template <typename File>
  static void fields(File& file, char* name, Reference& reference, int channels) {
    file.text("name", name);
    reference.fields(file, channels);
  }

 private:
  struct Start {
    char name[kNameBytes];
    Reference reference;
  };

  bool allocate(ModelReader& file, const Setup& setup, size_t count);
  void migrate(ModelReader& file, const Setup& setup);

  Start* starts_;
  size_t count_;
  bool is_migrated_;
};

}  // namespace flank
