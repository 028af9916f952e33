/* The two products of an attention in plain f32, where each lane computes its own sums.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* Neighbours read the same keys, which halves the time that shared memory takes. */
#define TEAM (MEMBER / (2 * LANES) * 2 + MEMBER % 2)
#define LANE (MEMBER / 2 % LANES)
/* Of a step, the key that is element @i of a lane's run of logits or of weights. */
#define KEY(lane, i) ((lane) + (i) *LANES)

#define FETCH_WIDE(operand, place, pack)                                                                               \
  {                                                                                                                    \
    float elements[RUN];                                                                                               \
    operand (place, elements);                                                                                         \
    pack = pack_run (elements);                                                                                        \
  }

vec4
pack_run (float elements[RUN])
{
  return vec4 (elements[0], elements[1], elements[2], elements[3]);
}

void
multiply_keys (int step, inout float scores[ITEMS][RUN])
{
  int n_packs = min (LANES, (N_FEATURE - step * STEP + RUN - 1) / RUN);

  for (int first = 0; first < n_packs; first += PACKS_AT_ONCE)
    {
      UNROLL
      for (int n = 0; n < PACKS_AT_ONCE * RUN; n++)
        {
          int pack = first + n / RUN;
          int i = n % RUN;
          vec4 key = stage[KEY (LANE, i) * PITCH + pack];

          UNROLL
          for (int item = 0; item < ITEMS; item++)
            {
              vec4 query = queries[QUERY (item) * QUERY_PITCH + step * LANES + pack];

              scores[item][i] = fma (query.w, key.w,
                                     fma (query.z, key.z, fma (query.y, key.y, fma (query.x, key.x, scores[item][i]))));
            }
        }
    }
}

void
weigh_values (int first_key, inout float sums[ITEMS][RUN])
{
  int n_lanes = min (LANES, N_INNER - first_key);

  for (int first = 0; first < n_lanes; first += PACKS_AT_ONCE)
    {
      UNROLL
      for (int n = 0; n < PACKS_AT_ONCE * RUN; n++)
        {
          int lane = first + n / RUN;
          vec4 value = stage[KEY (lane, n % RUN) * PITCH + LANE];

          UNROLL
          for (int item = 0; item < ITEMS; item++)
            {
              vec4 four_weights = weights[QUERY (item) * PITCH + lane];

              UNROLL
              for (int i = 0; i < RUN; i++)
                sums[item][i] = fma (four_weights[n % RUN], value[i], sums[item][i]);
            }
        }
    }
}
