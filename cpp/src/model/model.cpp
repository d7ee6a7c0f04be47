#include "model/model.h"

#include "format/container.h"

using namespace flank;

namespace {

// Where a unit has no name, the scale stands for it. A file of version 1 tells neither.
bool have_same_units(const Setup& a, const Setup& b) {
  for (int c = 0; c < std::min(a.units.count, b.units.count); ++c) {
    const bool are_named = *a.units[c] && *b.units[c];
    if (are_named ? std::strcmp(a.units[c], b.units[c]) != 0 : a.scales[c] != b.scales[c])
      return false;
  }
  return true;
}

}  // namespace

flank_result flank_model::load(Bytes bytes, const char*& why) {
  Container container;
  const flank_result opened = container.open(bytes, kModelMagic, why);
  if (opened != FLANK_OK) return opened;
  file.open(container.body);
  checksum = uint32_t(file.number_or(container.checksum, "first_checksum", 0, UINT32_MAX));
  setup.load(file);
  sensors.load(file, setup);
  if (file.ok()) clocks.load(file, setup, sensors.context + setup.context.count);
  guard.load(file, setup);
  encoders.load(file, setup);
  head.load(file, setup, encoders.codes);
  calibration.load(file, head.state_names.count);
  file.close();
  why = file.why();
  return file.result();
}

bool flank_model::takes_same_stream(const flank_model& other) const {
  const Setup &a = setup, &b = other.setup;
  return a.sample_rate_hz == b.sample_rate_hz && a.channels == b.channels &&
         have_same_units(a, b) && a.context == b.context &&
         std::equal(a.categories, a.categories + a.context.count, b.categories);
}
