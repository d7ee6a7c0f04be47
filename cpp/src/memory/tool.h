// What the monitor remembers of one cutting edge.
#pragma once

#include "memory/load_trend.h"
#include "memory/magazine.h"
#include "memory/shelf.h"
#include "wear/tracker.h"

namespace flank {

// What a tool has shown under one model, and loses with it.
struct History {
  template <typename File>
  void fields(File& file) {
    tracker.fields(file);
    if (!File::kReads) return;
    // Some states hold clocks here. The tool's count stands in for them.
    float elapsed[FLANK_MAX_CONTEXT];
    uint32_t cuts[FLANK_MAX_CONTEXT];
    file.reals("clocks.elapsed", elapsed, FLANK_MAX_CONTEXT);
    file.wholes("clocks.cuts", cuts, FLANK_MAX_CONTEXT);
  }

  Tracker tracker;
};

class Tool {
 public:
  Tool() = default;
  // `edge` tells it from those that had this id before.
  Tool(const Name& id, ToolType& type, uint32_t cuts, uint32_t edge);

  const Name& id() const { return id_; }
  const Name& model_name() const { return model_name_; }
  ToolType& type() const { return *type_; }  // "none" while its own is absent
  uint32_t cuts() const { return cuts_; }
  uint32_t edge() const { return edge_; }
  uint32_t relearns() const { return relearns_; }
  double seconds() const { return seconds_; }
  bool is_broken() const { return is_broken_; }
  bool is_count_uncertain() const { return is_count_uncertain_; }
  bool was_seen_new() const { return was_seen_new_; }
  const LoadTrend& load() const { return load_; }
  Clocks& edit_clocks() { return has_changed_ = true, clocks_; }

  // Starts a history under the model that now has its name, or takes up the one that was shelved.
  void attach(const Magazine& magazine);
  void shelve(Shelf& shelf) { shelved_.bytes = shelf.keep(shelved_.bytes); }

  void count(uint64_t cuts);
  void add_time(double seconds) { seconds_ += seconds, has_changed_ = true; }
  void doubt_count();
  // `cuts` were made that the monitor did not see.
  void settle_count(uint64_t cuts);

  LoadTrend& edit_load() { return has_changed_ = true, load_; }
  void note_cut(const Evidence& evidence);
  // False if it is refused.
  bool note_reading(float wear_mm);
  void note_breakage();
  void doubt_wear(flank_reason reason);
  void relearn();

  // Advice to change holds from here on, whatever becomes of the estimate or the limit.
  void hold_to_limit();

  // What is known of the tool overrules what its tracker says.
  flank_wear wear() const;

  bool has_changed() const { return has_changed_; }
  void note_saved() { has_changed_ = false, was_saved_past_limit_ = is_past_limit(); }
  void note_new_limit() { has_changed_ |= is_past_limit() != was_saved_past_limit_; }

  template <typename File>
  void fields(File& file, const Magazine& magazine) {
    id_.fields(file, "id");
    file.require(!id_.is_empty());
    model_name_.fields(file, "model_name");
    if (File::kReads) attach(magazine);
    file.whole("cuts", cuts_);
    file.whole("edge", edge_);
    file.whole("relearns", relearns_);
    file.reals("seconds", &seconds_, 1);
    file.whole("seen_new", was_seen_new_);
    file.whole("count_uncertain", is_count_uncertain_);
    bool is_due = !File::kReads && is_past_limit();  // the next run may have another limit
    file.whole("worn_out", File::kReads ? is_worn_out_ : is_due);
    file.whole("broken", is_broken_);
    file.reals("reading", &reading_, 1);
    file.whole("read_at", read_at_);
    file.require(!(reading_ < 0 || reading_ > FLANK_MAX_WEAR_MM) && read_at_ <= cuts_);
    load_.fields(file);
    clocks_.fields(file);
    shelved_.fields(file, has_its_model_ ? type_->model : nullptr, history_);
  }

 private:
  flank_wear judged() const;
  bool is_past_limit() const { return is_worn_out_ || judged().advice == FLANK_ADVICE_CHANGE; }

  Name id_, model_name_;
  ToolType* type_ = nullptr;
  uint32_t cuts_ = 0, edge_ = 1, relearns_ = 0;
  float reading_ = NAN;   // its last, which holds under any model
  uint32_t read_at_ = 0;  // the cut before that
  double seconds_ = 0;    // in the cut
  bool has_its_model_ = true, was_seen_new_ = false;
  bool is_count_uncertain_ = false, is_worn_out_ = false, is_broken_ = false;
  bool has_changed_ = true;  // since it was last saved
  bool was_saved_past_limit_ = false;
  LoadTrend load_;
  Clocks clocks_{};
  History history_{};
  Shelved shelved_;
};

}  // namespace flank
