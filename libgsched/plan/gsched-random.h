/* Seeded random numbers for the planner's searches: SplitMix64 (Steele, Lea and Flood, 2014). GRand's sequence
 * depends on the environment, and a plan must not. Any state is a seed, and each user has its own.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

typedef struct
{
  guint64 state;
} GschedRandom;

static inline guint32
gsched_random_next (GschedRandom *random)
{
  guint64 bits;

  random->state += G_GUINT64_CONSTANT (0x9e3779b97f4a7c15);
  bits = random->state;

  bits = (bits ^ bits >> 30) * G_GUINT64_CONSTANT (0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * G_GUINT64_CONSTANT (0x94d049bb133111eb);
  return (bits ^ bits >> 31) >> 32;
}

/* From 0 up to, but not including, @bound. */
static inline guint32
gsched_random_below (GschedRandom *random, guint32 bound)
{
  return (guint64) gsched_random_next (random) * bound >> 32;
}

/* From 0 up to 1. */
static inline double
gsched_random_fraction (GschedRandom *random)
{
  return gsched_random_next (random) / 4294967296.0;
}
