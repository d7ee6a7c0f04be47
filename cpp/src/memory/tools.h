// The table of tools, and which of them is in the spindle.
#pragma once

#include "memory/tool.h"

namespace flank {

class Tools {
 public:
  // What has happened to one place in the table since it was last saved.
  struct Change {
    Tool* tool;             // null if the place is now free
    const char* forgotten;  // the id that it held, if no place holds that now; or null
  };

  void place(Arena& arena, size_t most);

  // Every tool starts a new history, in `storage`.
  size_t history_quads(const flank_model& model) const {
    return (most_ + 1) * History::storage_quads(model);
  }
  void attach(const flank_model& model, Quad* storage);

  // These two put it in the spindle, even if it is not known or there is no room for it.
  void declare(const char* id, uint32_t cuts);
  void select(const char* id);
  void forget(const char* id);

  Tool* current() const { return current_ ? &current_->tool : nullptr; }
  const char* current_id() const { return current_id_; }
  bool is_current(const char* id) const { return std::strcmp(id, current_id_) == 0; }
  flank_reason why_no_current() const { return why_no_current_; }

  size_t known() const { return known_; }
  size_t most() const { return most_; }
  const Tool* at(size_t index) const;

  template <typename Visit>
  void each(Visit visit) const {
    for (Place* place = places_; place < places_ + used_; ++place) {
      if (place->tool.id()[0]) visit(place->tool);
    }
  }

  // For restoring. `spare` is no part of the table, so a tool can be tried in it first.
  Tool& spare() const;
  void clear();
  template <typename Read>
  void add_saved(Read read) {
    Place& place = places_[used_++] = {};
    start_history(place);
    read(place.tool);
    note_saved(place);
    ++known_;
  }

  // Visits one change, that of the current tool first.
  bool has_change() const { return listed_ > 0 || (current_ && current_->tool.has_changed()); }
  template <typename Visit>
  void take_change(Visit visit) {
    Place& place = next_changed();
    const bool is_gone = place.saved_id[0] && std::strcmp(place.saved_id, place.tool.id()) != 0 &&
                         !find(place.saved_id);
    visit(Change{place.tool.id()[0] ? &place.tool : nullptr, is_gone ? place.saved_id : nullptr});
    note_saved(place);
  }

 private:
  struct Place {
    Tool tool;
    char saved_id[kNameBytes];
    bool is_listed;  // among the changed
  };

  Place* find(const char* id) const;
  void mount(const char* id, Place* place, flank_reason why_not);
  void start_history(Place& place) const;
  void list_if_changed(Place& place);
  Place& next_changed();
  static void note_saved(Place& place);

  const flank_model* model_;
  Place *places_, **changed_, *current_ = nullptr;
  Quad* storage_;
  size_t most_, used_ = 0, known_ = 0, listed_ = 0;  // a forgotten tool leaves a used place free
  char current_id_[kNameBytes] = "";
  flank_reason why_no_current_ = FLANK_REASON_NO_TOOL;
};

}  // namespace flank
