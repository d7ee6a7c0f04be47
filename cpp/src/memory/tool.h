// What the monitor remembers of one cutting edge.
#pragma once

#include "model/model.h"

namespace flank {

// What a tool has shown under one model, and loses with it.
struct History {
  static size_t storage_quads(const flank_model& model);

  History() = default;
  History(const flank_model& model, Quad* storage);

  template <typename File>
  void fields(File& file, const flank_model& model) {
    file.reals("estimate", &wear.estimate, 1);
    file.reals("low", &wear.low, 1);
    file.reals("high", &wear.high, 1);
    file.whole("remaining_cuts", wear.remaining_cuts, -1);
    file.whole("advice", wear.advice, 0, FLANK_ADVICE_CHANGE);
    file.whole("reason", wear.reason, 0, kLastReason);
    file.whole("wear_state", wear.state, -1, model.calibration.states - 1);
    file.reals("probabilities", wear.probabilities, FLANK_MAX_STATES);
    file.whole("judged_cut", judged_cut);
    recent.fields(file);
    profiles.fields(file);
    clocks.fields(file);
  }

  flank_wear wear;  // after the cut numbered `judged_cut`
  uint32_t judged_cut = 0;
  RecentCuts recent;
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
  void settle_count(uint64_t cuts);

  void note_wear(const flank_wear& wear);
  void note_breakage();
  void doubt_wear(flank_reason reason);
  void relearn();

  // The advice to change that a lower limit has brought holds from now on, as a cut's would.
  void hold_to(const Advisor& advisor);

  // What is known of the tool overrules what one cut says.
  flank_wear overrule(flank_wear wear) const;
  flank_wear wear_now(const Advisor& advisor) const;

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
      file.group("history", [&](auto& group) { history_.fields(group, model); });
  }

 private:
  char id_[kNameBytes] = "";
  uint32_t cuts_ = 0;
  bool is_count_uncertain_ = false, is_worn_out_ = false, is_broken_ = false;
  bool has_changed_ = true;  // since it was last saved
  History history_{};
};

}  // namespace flank
