// A monitor's memory as sections: a group for the spindle, and one for each type of tool, each
// tool, each operation and each use of one by a tool. A group's first field says whose it is.
#pragma once

#include "phases/cut.h"
#include "storage/records.h"

namespace flank {

class StateFile {
 public:
  StateFile(Spindle& spindle, Cut& cut) : spindle_(spindle), cut_(cut) {}

  void place(Arena& arena, const flank_model& model, const flank_options& options);
  // Whenever a model has come or gone.
  void measure();

  size_t most_size() const;
  flank_result save(Buffer buffer, size_t& size) const;
  flank_result restore(Bytes state);

  size_t most_changes_size() const;
  flank_result save_changes(Buffer buffer, size_t& size);

  // The operations that have been learned, as a model keeps them.
  flank_result save_references(Buffer buffer, size_t& size) const;

 private:
  // What makes the spindle worth saving when it changes.
  struct Moment {
    uint32_t cut_length;  // 0 between cuts
    uint32_t in_window, latched;
    Name tool, operation;
    Name model;  // for a tool that was never declared, and so has no record
  };

  // All that is saved of it: copies, so that a state is checked before anything is changed.
  struct Saved {
    template <typename File>
    void fields(File& file, const flank_model& model);

    Moment moment;
    uint64_t frame;
    Drift drift;
  };

  const flank_model& first_model() const { return *spindle_.magazine[Magazine::kDefault].model; }
  Moment now() const;
  Saved saved_now() const { return {now(), spindle_.frame, spindle_.drift}; }
  void write_spindle(StateWriter& file) const;
  template <typename Visit>
  flank_result each_group(const Container& state, Visit visit) const;
  void resume(const Saved& saved);

  Spindle& spindle_;
  Cut& cut_;
  Records records_{spindle_};
  Buffer migrated_;  // room for one tool's groups
  size_t spindle_size_;
  Records::Sizes sizes_;
  Moment last_saved_{};
};

}  // namespace flank
