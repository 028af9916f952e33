/* What both ways to multiply in an attention share. See attention.glsl, which comes last.
 *
 * Shared memory holds PACKs of 16 bytes, each with a run of RUN elements. A row has an odd number of them, so that a
 * column lies in different banks. gsched_attention_count_shared_bytes() follows this file and those two.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#define LANES (STEP / RUN)
#define N_QUERIES (TEAMS * ITEMS)
#define QUERY(item) (TEAM + (item) *TEAMS)

#define PITCH (LANES + 1)
#define QUERY_PITCH (FEATURE_STEPS * LANES + 1)

shared PACK queries[N_QUERIES * QUERY_PITCH];
shared PACK stage[STEP * PITCH]; /* a row for each key, with its features or its values */
shared PACK weights[N_QUERIES * PITCH];
shared float shares[N_QUERIES][LANES];
