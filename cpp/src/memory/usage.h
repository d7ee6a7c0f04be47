// What is remembered of an operation, and of one tool's use of it.
#pragma once

#include "memory/tool.h"

namespace flank {

struct Operation {
  template <typename File>
  void fields(File& file, int channels) {
    file.whole("trigger", trigger);
    reference.fields(file, channels);
  }

  uint32_t trigger;  // a checksum of the rule that found its cuts, since they count from there
  Reference reference;
};

struct Usage {
  // `model` is null while absent.
  template <typename File>
  void fields(File& file, const flank_model* model) {
    file.whole("edge", tool_edge);
    file.whole("tool_relearns", tool_relearns);
    edge.fields(file);
    shelved.fields(file, model, earlier);
  }

  uint32_t tool_edge, tool_relearns;  // the tool's, as of its last cut here
  Edge edge;
  EarlierCuts earlier;  // in the first variant, for them all
  Shelved shelved;
};

}  // namespace flank
