/* The actual feed over the programmed one, from what LinuxCNC's planner tells of a move. */
#pragma once

#include <stdbool.h>

typedef struct {
  float speed, requested, distance_to_go; /* motion.current-vel, requested-vel, distance-to-go */
  float feed_upm;                         /* the F word times the feed override */
  float spindle_rps;
  float override; /* a further factor, or the only one where the others are not wired */
} Motion;

typedef struct {
  float share, planner_share;
  float speed, requested; /* in the last period; the second is 0 outside a feed move */
  bool was_slowing, is_planned_ramp, is_per_revolution, override_was_written;
} Feed;

#define FEED_AS_PROGRAMMED ((Feed){.share = 1, .planner_share = 1})

/* Call once a period. Outside feed moves, `share` stays what it was. */
void feed_follow(Feed* feed, const Motion* motion, bool is_feeding, float period_s);
