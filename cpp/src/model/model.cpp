#include "model/model.h"

#include "format/container.h"

using namespace flank;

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
  head.load(file, setup, encoders);
  calibration.load(file, head.state_names.count);
  file.require(!calibration.has_filter || (head.pads_recent_cuts && head.output.outputs == 3),
               "wear.output.bias", "does not suit the filter");
  file.close();
  why = file.why();
  return file.result();
}

bool flank_model::takes_same_stream(const flank_model& other) const {
  const Setup &a = setup, &b = other.setup;
  return a.sample_rate_hz == b.sample_rate_hz && a.channels == b.channels &&
         a.context == b.context &&
         std::equal(a.categories, a.categories + a.context.count, b.categories);
}
