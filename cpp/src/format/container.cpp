#include "format/container.h"

#include <cstring>

namespace flank {
namespace {

struct Header {
  char magic[8];
  uint32_t version;
  uint32_t size;  // of everything, checksum included
};
static_assert(sizeof(Header) == kHeaderBytes, "it is stored as it is");

// after[k][b] is the remainder of byte b followed by k zero bytes, so eight bytes take one step.
struct Remainders {
  uint32_t after[8][256] = {};

  constexpr Remainders() {
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t remainder = byte;
      for (int bit = 0; bit < 64; ++bit) {
        remainder = (remainder >> 1) ^ (remainder & 1 ? 0xEDB88320 : 0);
        if (bit % 8 == 7) after[bit / 8][byte] = remainder;
      }
    }
  }
};

constexpr Remainders kRemainders;

}  // namespace

uint32_t crc32(const uint8_t* bytes, size_t size) {
  uint32_t crc = ~0u;
  for (; size >= 8; bytes += 8, size -= 8) {
    uint64_t word;
    std::memcpy(&word, bytes, 8);
    word ^= crc;
    crc = 0;
    for (int k = 0; k < 8; ++k) crc ^= kRemainders.after[7 - k][(word >> 8 * k) & 0xFF];
  }
  for (; size > 0; ++bytes, --size) crc = (crc >> 8) ^ kRemainders.after[0][(crc ^ *bytes) & 0xFF];
  return ~crc;
}

void close_container(uint8_t* bytes, size_t size, const char* magic, uint32_t version) {
  Header head{{}, version, uint32_t(size)};
  std::memcpy(head.magic, magic, sizeof head.magic);
  std::memcpy(bytes, &head, sizeof head);
  const uint32_t checksum = crc32(bytes, size - kChecksumBytes);
  std::memcpy(bytes + size - kChecksumBytes, &checksum, kChecksumBytes);
}

flank_result Container::open(Bytes file, const char* magic, const char*& why) {
  Header head;
  why = "it does not start as one does";
  if (file.size < kHeaderBytes + kChecksumBytes) return FLANK_DAMAGED;
  std::memcpy(&head, file.data, sizeof head);
  if (std::memcmp(head.magic, magic, sizeof head.magic) != 0) return FLANK_DAMAGED;
  why = file.size < head.size ? "it is cut short" : "it is longer than it says";
  if (file.size != head.size) return FLANK_DAMAGED;
  std::memcpy(&checksum, file.data + file.size - kChecksumBytes, kChecksumBytes);
  why = "its checksum does not match";
  if (checksum != crc32(file.data, file.size - kChecksumBytes)) return FLANK_DAMAGED;
  version = head.version;
  body = {file.data + kHeaderBytes, file.size - kHeaderBytes - kChecksumBytes};
  why = "its format version is not known";
  return version > kFormatVersion ? FLANK_NEWER_FORMAT : version == 0 ? FLANK_DAMAGED : FLANK_OK;
}

}  // namespace flank
