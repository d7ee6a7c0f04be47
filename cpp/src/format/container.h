// What models and states are wrapped in: magic, version, size, a run of sections, CRC-32.
#pragma once

#include <cstddef>
#include <cstdint>

#include "flank.h"

namespace flank {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are little-endian");

constexpr char kModelMagic[] = "FLANKMDL", kStateMagic[] = "FLANKSTA";
constexpr uint32_t kFormatVersion = 2;
constexpr size_t kHeaderBytes = 16, kChecksumBytes = 4;

struct Bytes {
  const uint8_t* data;
  size_t size;
};

struct Buffer {
  uint8_t* data;
  size_t room;
};

struct Container {
  // On failure, points `why` at a static phrase.
  flank_result open(Bytes file, const char* magic, const char*& why);

  uint32_t version, checksum;
  Bytes body;
};

// Fills in the first and last bytes around a body that is already in place.
void close_container(uint8_t* bytes, size_t size, const char* magic,
                     uint32_t version = kFormatVersion);

// As zlib computes it.
uint32_t crc32(const uint8_t* bytes, size_t size);

}  // namespace flank
