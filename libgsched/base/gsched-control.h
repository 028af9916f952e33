/* What a device needs to know of loops and conditions.
 *
 * No device branches. Instead, each command inside a condition, or inside a loop that may stop early, has a predicate:
 * a 32-bit word in memory. While that word is 0 the command does nothing. A test is the command that sets such words
 * from a flag:
 *
 *   if (flag) a (); else b ();        test flag -> state;   a unless state[0] is 0;   b unless state[1] is 0
 *
 * A loop starts each round with its test. Once that has failed all later rounds are empty, so the host may submit more
 * rounds than turn out to be needed, and look at the state when it suits it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

/* How deep loops and conditions nest. */
#define GSCHED_MAX_NESTING 32
/* A loop's rounds are counted in 32 bits. */
#define GSCHED_MAX_ROUNDS G_MAXUINT32
#define GSCHED_PREDICATE_BYTES sizeof (guint32)

typedef struct
{
  guint32 runs_then; /* the predicates of the two branches; both are 0 if the condition itself is skipped */
  guint32 runs_else;
} GschedConditionState;

typedef struct
{
  guint32 is_running; /* the predicate of the body. It is 1 before the loop, and stays 0 once it has fallen */
  guint32 n_rounds;   /* that have begun; 0 before the loop */
} GschedLoopState;

/* The regions of a test, in this order. One that it lacks is empty. */
enum
{
  GSCHED_TEST_STATE,     /* one of the two structs above; a loop's is read and written, and a condition's written */
  GSCHED_TEST_FLAG,      /* one element of 1, 2, 4 or 8 bytes, aligned to its size */
  GSCHED_TEST_ENCLOSING, /* the predicate of the block around it, without which the test fails */
  GSCHED_TEST_INDEX,     /* a loop writes the number of each round that it begins here, in 32 bits */
  GSCHED_N_TEST_REGIONS,
};

/* The data of a test. */
typedef struct
{
  guint64 flag_mask; /* the flag is true if it has any of these bits, which for a float leave out the sign */
  guint64 is_loop;
} GschedTest;
