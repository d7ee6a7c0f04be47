// A monitor's memory as sections: a group for the spindle, and one for each tool.
#pragma once

#include "format/state_fields.h"
#include "phases/cut.h"

namespace flank {

class StateFile {
 public:
  StateFile(Spindle& spindle, Cut& cut) : spindle_(spindle), cut_(cut) {}

  void place(Arena& arena, const flank_model& model);
  // Once the spindle has that model.
  void measure();

  size_t most_size() const { return size_with(spindle_.tools.most()); }
  flank_result save(Buffer buffer, size_t& size) const;
  flank_result restore(Bytes state);

  size_t most_changes_size() const;
  flank_result save_changes(Buffer buffer, size_t& size);

 private:
  // What makes the spindle worth saving when it changes.
  struct Moment {
    uint32_t cut_length;  // 0 between cuts
    uint32_t in_window, latched;
    char tool[kNameBytes];
  };

  // All that is saved of it: copies, so that a state is checked before anything is changed.
  struct Saved {
    template <typename File>
    void fields(File& file, const flank_model& model);

    Moment moment;
    uint64_t frame;
    Context context;
    Drift drift;
  };

  Moment now() const;
  Saved saved_now() const { return {now(), spindle_.frame, spindle_.context, spindle_.drift}; }
  size_t size_with(size_t tools) const;
  void write_spindle(StateWriter& file) const;
  void write_tool(StateWriter& file, Tool& tool) const;
  template <typename Visit>
  flank_result each_group(const Container& state, Visit visit) const;
  void resume(const Saved& saved);

  Spindle& spindle_;
  Cut& cut_;
  uint8_t* migrated_;  // room for one group
  size_t spindle_size_, tool_size_;
  Moment last_saved_{};
};

}  // namespace flank
