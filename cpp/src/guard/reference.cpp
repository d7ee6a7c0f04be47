#include "guard/reference.h"

namespace flank {

bool Settings::matches(const Settings& other) const {
  constexpr float kTolerance = 0.02f;
  return std::equal(values, values + FLANK_MAX_CONTEXT, other.values, [](float a, float b) {
    return std::isnan(a) ? std::isnan(b) : std::abs(a - b) <= kTolerance * std::abs(a);
  });
}

Reference::Reference(Quad* storage, int quads)
    : start(storage, quads),
      rises(storage + Profile::kRows * quads, quads),
      falls(storage + 2 * Profile::kRows * quads, quads),
      swings(storage + 3 * Profile::kRows * quads, quads) {}

void Reference::copy(const Reference& other) {
  Reference copied = other;
  copied.restarts = restarts;
  for (Profile Reference::* profile :
       {&Reference::start, &Reference::rises, &Reference::falls, &Reference::swings}) {
    copied.*profile = this->*profile;
    (copied.*profile).copy(other.*profile);
  }
  *this = copied;
}

void Reference::restart() {
  ++restarts;
  cuts = start_cuts = grid = length = watched = 0;
  for (Profile* profile : {&start, &rises, &falls, &swings}) profile->clear();
}

void Edge::forget_cuts() {
  usual.clear();
  other_kind = none;
  cuts = run = relearns = 0;
  awaits_acknowledgement = false;
  std::fill_n(top, kMaxQuads, Quad{});
}

}  // namespace flank
