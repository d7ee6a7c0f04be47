// The cut under way, gathered bin by bin.
#pragma once

#include "guard/profile.h"
#include "stream/chunk.h"
#include "stream/feed.h"

namespace flank {

class Tally {
 public:
  void place(Arena& arena, int quads);

  // kWindowBins bins span `grid`. If it `may_grow`, the bins widen so that the cut always fits.
  void begin(const Setup& setup, uint32_t grid, bool may_grow);

  // A chunk starts at `position`. Returns where it must end, at the latest.
  uint64_t start_chunk(uint64_t position);
  int bin() const { return bin_; }
  uint32_t grid() const { return bins_.length; }
  void widen_bins();

  // Only chunks that were cut at a settled feed.
  void take(const Chunk& chunk, const Feed& feed);
  // Gives `loads` its ripple, from where the `lead` channel is loaded.
  void sum_up_ripple(int lead);
  // The load was seen to end.
  void come_to_rest();

  Profile loads;         // as they would be at the programmed feed
  Profile rises, falls;  // the largest steps of the moving mean
  Profile swings;        // the furthest that a sample was from its chunk's mean
  Quad peak[kMaxQuads];  // of the loads so far, without their sign
  float feed_stray;      // the most that the feed has differed, as a logarithm
  float ripple_frames;   // that the ripple is taken from

 private:
  const Setup* setup_;
  Profile ripples_;
  Bins bins_;
  int bin_;
  float filled_;  // frames in that bin
  bool may_grow_;
};

}  // namespace flank
