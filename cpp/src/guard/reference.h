// What the guard has learned: of an operation across its edges, and of one edge in it.
#pragma once

#include "guard/scatter.h"
#include "stream/setup.h"

namespace flank {

// Good cuts that start the guard. A window that repeats shows less than a whole cut does.
inline uint32_t teaching_cuts(const Setup& setup) { return setup.repeats ? 10 : 3; }

// The context that an operation is cut with. Clocks, and values not known, are NaN.
struct Settings {
  bool matches(const Settings& other) const;

  float values[FLANK_MAX_CONTEXT];
};

struct Reference {
  static constexpr int kProfiles = 4;

  Reference() = default;
  Reference(Quad* storage, int quads);

  void copy(const Reference& other);
  // Forgets every cut. Edges then forget theirs too.
  void restart();
  bool is_learning(const Setup& setup) const { return cuts < teaching_cuts(setup); }

  template <typename File>
  void fields(File& file, int channels) {
    file.reals("settings", settings.values, FLANK_MAX_CONTEXT);
    file.whole("cuts", cuts);
    file.whole("start_cuts", start_cuts);
    file.whole("restarts", restarts);
    file.whole("grid", grid, 0, FLANK_MAX_CUT_SAMPLES);
    file.whole("length", length, 0, FLANK_MAX_CUT_SAMPLES);
    file.whole("lead", lead, 0, channels - 1);
    file.whole("watched", watched);
    start.fields(file, "start");
    rises.fields(file, "rises");
    falls.fields(file, "falls");
    swings.fields(file, "swings");
    scatter.fields(file, "scatter");
    edge_scatter.fields(file, "edge_scatter");
  }

  Settings settings{};
  uint32_t cuts = 0;        // that have taught it
  uint32_t start_cuts = 0;  // that made `start`; 0 if it only tells roughly what to expect
  uint32_t restarts = 0;
  uint32_t grid = 0;     // the feed that kWindowBins bins span, in frames; 0: the window
  uint32_t length = 0;   // of a whole cut
  int lead = 0;          // the trigger channel, or else the steadiest
  uint32_t watched = 0;  // a bit for each channel that may stop the machine
  Profile start;         // a fresh edge's cut
  Profile rises, falls;  // the largest steps of late, as shares of the peak
  Profile swings;        // and the widest swings within a bin, as when teeth come and go
  Scatter scatter{}, edge_scatter{};  // from cut to cut, and of new edges' first cuts
};

struct Edge {
  static constexpr int kProfiles = 2;

  // What the second profile is. Bands take it in unless it overloaded.
  enum Other { none, warned, overloaded, former };

  Edge() = default;
  Edge(Quad* storage, int quads)
      : usual(storage, quads), other(storage + Profile::kRows * quads, quads) {}

  // Keeps how the edge's load began.
  void forget_cuts();
  bool has_usual() const { return usual.extent() > 0; }

  template <typename File>
  void fields(File& file) {
    file.whole("cuts", cuts);
    file.whole("restarts", restarts);
    file.whole("relearns", relearns);
    file.whole("other_kind", other_kind, none, former);
    file.whole("run", run);
    file.whole("unused", unused);
    file.whole("awaits_acknowledgement", awaits_acknowledgement);
    file.whole("first_cuts", first_cuts);
    file.whole("began_worn", began_worn);
    file.reals("first_level", &first_level, 1);
    file.reals("last_load", &last_load, 1);
    file.reals("top", reinterpret_cast<float*>(top), FLANK_MAX_CHANNELS);
    usual.fields(file, "usual");
    other.fields(file, "other");
  }

  Profile usual, other;
  uint32_t cuts = 0;
  uint32_t restarts = 0;  // of the operation, when it last looked
  uint32_t relearns = 0;  // asked for since a cut last taught it
  int other_kind = none;
  uint32_t run = 0, unused = 0;  // cuts in a row that were like the other profile, and were not
  bool awaits_acknowledgement = false;
  uint32_t first_cuts = 0;
  bool began_worn = false;  // or may have, so those are no measure of its load
  float first_level = 0, last_load = 1;
  Quad top[kMaxQuads] = {};  // where windows repeat: the highest load of late
};

}  // namespace flank
