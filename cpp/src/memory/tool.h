// What the monitor remembers of one cutting edge.
#pragma once

#include "model/model.h"
#include "wear/estimator.h"
#include "wear/tracker.h"

namespace flank {

// What a tool has shown under one model, and loses with it.
struct History {
  static size_t storage_quads(const flank_model& model);

  History() = default;
  History(const flank_model& model, Quad* storage);

  template <typename File>
  void fields(File& file) {
    tracker.fields(file);
    earlier.fields(file);
    profiles.fields(file);
    clocks.fields(file);
  }

  Tracker tracker;
  EarlierCuts earlier;
  Profiles profiles;
  Clocks clocks{};
};

class Tool {
 public:
  Tool() = default;
  Tool(const char* id, uint32_t cuts);

  const char* id() const { return id_; }
  uint32_t cuts() const { return cuts_; }
  bool is_broken() const { return is_broken_; }
  const History& history() const { return history_; }
  History& edit_history() { return has_changed_ = true, history_; }

  void count(uint64_t cuts);
  void doubt_count();
  // `cuts` were made that the monitor did not see.
  void settle_count(uint64_t cuts, const Limits& limits);

  void note_cut(const Evidence& evidence, const Limits& limits);
  // False if it is refused.
  bool note_reading(float wear_mm, const Limits& limits, bool is_in_mm);
  void note_breakage();
  void doubt_wear(flank_reason reason);
  void relearn();

  // Advice to change holds from here on, whatever becomes of the estimate or the limit.
  void hold_to(const Limits& limits);

  // What is known of the tool overrules what its tracker says.
  flank_wear wear(const Limits& limits) const;

  bool has_changed() const { return has_changed_; }
  void note_saved() { has_changed_ = false; }

  template <typename File>
  void fields(File& file, const flank_model& model) {
    uint32_t checksum = model.checksum;
    file.text("id", id_);
    file.require(id_[0] != 0);
    file.whole("cuts", cuts_);
    file.whole("count_uncertain", is_count_uncertain_);
    file.whole("worn_out", is_worn_out_);
    file.whole("broken", is_broken_);
    file.whole("model", checksum);
    if (checksum == model.checksum)
      file.group("history", [&](auto& group) { history_.fields(group); });
  }

 private:
  char id_[kNameBytes] = "";
  uint32_t cuts_ = 0;
  bool is_count_uncertain_ = false, is_worn_out_ = false, is_broken_ = false;
  bool has_changed_ = true;  // since it was last saved
  History history_{};
};

}  // namespace flank
