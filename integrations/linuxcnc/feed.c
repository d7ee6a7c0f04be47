#include "feed.h"

#include <flank.h>
#include <math.h>

/* As closely as a spindle's speed is known. */
static bool is_near(float value, float other) { return fabsf(value - other) <= 0.15f * other; }

/* The ramps at a move's ends come alike in every part, and came in training too. Taken for changes
 * of feed, they would loosen the guard at every entry and corner, and cost the cut its estimate. */
static void follow_ramps(Feed* feed, const Motion* now, float period_s) {
  const float gain = now->speed - feed->speed;
  const bool is_slowing = gain < 0;
  /* Half as much again as the way to stop, since the planner brakes in whole periods. */
  const bool brakes_for_end =
      is_slowing && now->distance_to_go <= 0.75f * feed->speed * feed->speed * period_s / -gain;
  const bool goes_on = gain > 0 || (is_slowing && feed->was_slowing);
  feed->is_planned_ramp =
      now->requested != feed->requested || brakes_for_end || (feed->is_planned_ramp && goes_on);
  feed->was_slowing = is_slowing;
}

/* After G95 the requested speed is for one revolution, and no pin says so. It shows in the axes
 * moving at the F word times the spindle's speed. */
static void follow_mode(Feed* feed, const Motion* now) {
  const float rps = fabsf(now->spindle_rps);
  const float slowest_rps = 0.5f; /* under 0.43, inches a minute on a metric machine look alike */
  if (now->requested != feed->requested) feed->is_per_revolution = false;
  feed->is_per_revolution |= rps > slowest_rps && now->feed_upm > 0 && !feed->was_slowing &&
                             is_near(now->speed, now->feed_upm * rps);
}

static float planner_share(const Feed* feed, const Motion* now) {
  if (!feed->is_per_revolution) return now->speed / now->requested;
  if (now->speed == 0) return 0;
  const float share = now->speed / (now->requested * fabsf(now->spindle_rps));
  const float set = now->feed_upm / now->requested;
  return is_near(share, set) ? set : share;
}

void feed_follow(Feed* feed, const Motion* now, bool is_feeding, float period_s) {
  /* A G33 thread requests no speed, and can be neither held nor overridden. */
  const bool has_speeds = now->requested > 0 && now->speed >= 0;
  if (is_feeding && has_speeds) {
    follow_ramps(feed, now, period_s);
    follow_mode(feed, now);
    const float share = planner_share(feed, now);
    /* A ramp out of a slow corner must not leave its load to be judged by the corner's feed. */
    feed->planner_share =
        feed->is_planned_ramp ? fmaxf(feed->planner_share, fminf(share, 1)) : share;
  } else if (is_feeding) {
    feed->planner_share = 1;
  }
  feed->speed = now->speed;
  feed->requested = is_feeding ? now->requested : 0;

  /* A signal is 0 until something writes it, and that is no hold. */
  feed->override_was_written |= now->override > 0;
  const float factor = feed->override_was_written && now->override >= 0 ? now->override : 1;
  feed->share = fminf(feed->planner_share * factor, FLANK_MAX_OVERRIDE);
}
