// What a thing is remembered under.
#pragma once

#include <cstring>

#include "format/section.h"

namespace flank {

// Text that is padded with NUL, so that it can be compared and stored as it is.
struct Name {
  Name() = default;
  Name(const char* from) {
    for (int i = 0; i < FLANK_MAX_NAME_BYTES && from[i]; ++i) text[i] = from[i];
  }

  bool is_empty() const { return text[0] == 0; }
  bool operator==(const Name& other) const { return std::strcmp(text, other.text) == 0; }

  // FNV-1a.
  uint32_t hash(uint32_t hash = 2166136261) const {
    for (const char* at = text; *at; ++at) hash = (hash ^ uint8_t(*at)) * 16777619;
    return hash * 16777619;
  }

  template <typename File>
  void fields(File& file, const char* name) {
    file.text(name, text);
  }

  char text[kNameBytes] = {};
};

struct OperationKey {
  bool operator==(const OperationKey& other) const {
    return variant == other.variant && tool == other.tool && operation == other.operation &&
           model == other.model;
  }
  uint32_t hash() const { return operation.hash(tool.hash(model.hash())) + variant; }

  template <typename File>
  void fields(File& file, const char* name) {
    file.group(name, [&](auto& group) {
      model.fields(group, "model");
      tool.fields(group, "tool");
      operation.fields(group, "operation");
      group.whole("variant", variant);
    });
  }

  Name model, tool, operation;
  uint32_t variant = 0;  // one for each of the settings that it is cut with
};

}  // namespace flank
