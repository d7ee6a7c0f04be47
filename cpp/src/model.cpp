#include "model.h"

#include "sealed.h"

using namespace flank;

flank_result flank_model::load(const uint8_t* bytes, size_t size, const char*& why) {
  constexpr uint32_t kVersion = 1;
  const flank_result sealed = check_seal(bytes, size, "FLANKMDL", kVersion, why);
  if (sealed != FLANK_OK) return sealed;
  std::memcpy(&checksum, bytes + size - kChecksumBytes, kChecksumBytes);

  const size_t body_size = size - sizeof(Seal) - kChecksumBytes;
  if (uint8_t* body = file.allocate<uint8_t>(body_size)) {
    std::memcpy(body, bytes + sizeof(Seal), body_size);
    file.index(body, body_size);
  }
  setup.load(file);
  expected.load(file, setup);
  if (file.ok()) clocks.load(file, setup, expected.context + setup.context.count);
  guard.load(file, setup);
  encoders.load(file, setup);
  head.load(file, setup, encoders.codes);
  calibration.load(file, head.state_names.count);
  why = file.why();
  return file.result();
}

bool flank_model::takes_same_stream(const flank_model& other) const {
  const Setup &a = setup, &b = other.setup;
  return a.sample_rate_hz == b.sample_rate_hz && a.channels == b.channels &&
         a.context == b.context &&
         std::equal(a.categories, a.categories + a.context.count, b.categories);
}
