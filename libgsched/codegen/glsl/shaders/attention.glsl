/* Attention that keeps its scores in the workgroup, after Dao and others' "FlashAttention". It goes through the keys
 * STEP at a time. Each query has the highest logit so far, and its sums are scaled down whenever that rises.
 *
 * The LANES invocations of a team have the same ITEMS queries. Each has 4 of a step's keys while it finds logits, and
 * then 4 of a step's columns while it weighs values. Keys and values take turns in one stage, and the next are on their
 * way from memory while it is in use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#define LANES (STEP / 4)
#define N_QUERIES (TEAMS * ITEMS)

/* Rows of an odd number of vectors lie in different banks. */
shared vec4 queries[N_QUERIES][FEATURE_STEPS * LANES + 1];
shared vec4 stage[STEP][LANES + 1];
shared vec4 weights[N_QUERIES][LANES + 1];
shared float shares[N_QUERIES][LANES];

/* Neighbours read the same keys, which halves the time that shared memory takes. */
#define TEAM (MEMBER / (2 * LANES) * 2 + MEMBER % 2)
#define LANE (MEMBER / 2 % LANES)
#define QUERY(item) (TEAM + (item) *TEAMS)

Place head;
int first_query;
vec4 fetched[4];
vec4 logits[ITEMS];
float peaks[ITEMS], totals[ITEMS], factors[ITEMS];
vec4 sums[COLUMN_STEPS][ITEMS];

/* Loads. An index past the end reads the last element and gives 0, so that no branch keeps loads from overlapping. */

/* The row and the vector of the stage that this invocation's fetch goes to. Neighbours follow memory. */
ivec2
find_slot (int fetch, bool runs_along_keys)
{
  int slot = MEMBER + fetch * WORKGROUP;

  return runs_along_keys ? ivec2 (slot % STEP, slot / STEP) : ivec2 (slot / LANES, slot % LANES);
}

Place
query_place (int query)
{
  return join (head, row_place (min (first_query + query, N_ROW - 1)));
}

Place
key_place (int key)
{
  return inner_place (min (key, N_INNER - 1));
}

void
load_queries ()
{
  UNROLL
  for (int fetch = 0; fetch < ITEMS * FEATURE_STEPS; fetch++)
    {
      int query = MEMBER / LANES + fetch % ITEMS * TEAMS;
      int vector = MEMBER % LANES + fetch / ITEMS * LANES;
      Place place = query_place (query);
      vec4 elements;

      UNROLL
      for (int i = 0; i < 4; i++)
        {
          float element = operand2 (join (place, feature_place (min (4 * vector + i, N_FEATURE - 1))));

          elements[i] = 4 * vector + i < N_FEATURE ? element : 0;
        }
      queries[query][vector] = elements;
    }
}

void
fetch_keys (int first_key, int step)
{
  UNROLL
  for (int fetch = 0; fetch < 4; fetch++)
    {
      ivec2 slot = find_slot (fetch, KEYS_RUN_ALONG_KEYS != 0);
      Place place = join (head, key_place (first_key + slot.x));

      UNROLL
      for (int i = 0; i < 4; i++)
        {
          int feature = step * STEP + 4 * slot.y + i;
          float element = operand3 (join (place, feature_place (min (feature, N_FEATURE - 1))));

          fetched[fetch][i] = feature < N_FEATURE ? element : 0;
        }
    }
}

void
fetch_values (int first_key, int step)
{
  UNROLL
  for (int fetch = 0; fetch < 4; fetch++)
    {
      ivec2 slot = find_slot (fetch, VALUES_RUN_ALONG_KEYS != 0);
      Place place = join (head, key_place (first_key + slot.x));

      UNROLL
      for (int i = 0; i < 4; i++)
        {
          float element = operand1 (join (place, column_place (min (step * STEP + 4 * slot.y + i, N_COLUMN - 1))));

          fetched[fetch][i] = first_key + slot.x < N_INNER ? element : 0;
        }
    }
}

void
fill_stage (bool runs_along_keys)
{
  UNROLL
  for (int fetch = 0; fetch < 4; fetch++)
    {
      ivec2 slot = find_slot (fetch, runs_along_keys);

      stage[slot.x][slot.y] = fetched[fetch];
    }
}

/* Logits. A lane's keys are LANES apart. */

void
multiply_keys (int step)
{
  int n_vectors = min (LANES, (N_FEATURE - step * STEP + 3) / 4);

  for (int first = 0; first < n_vectors; first += VECTORS_AT_ONCE)
    {
      UNROLL
      for (int n = 0; n < VECTORS_AT_ONCE; n++)
        {
          UNROLL
          for (int j = 0; j < 4; j++)
            {
              vec4 key = stage[LANE + j * LANES][first + n];

              UNROLL
              for (int item = 0; item < ITEMS; item++)
                {
                  vec4 query = queries[QUERY (item)][step * LANES + first + n];

                  logits[item][j] =
                      fma (query.w, key.w,
                           fma (query.z, key.z, fma (query.y, key.y, fma (query.x, key.x, logits[item][j]))));
                }
            }
        }
    }
}

/* Each lane also shares its highest. */
void
finish_logits (int first_key)
{
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    {
      Place place = query_place (QUERY (item));

      UNROLL
      for (int j = 0; j < 4; j++)
        {
          int key = first_key + LANE + j * LANES;
          float logit = operand0 (join (place, key_place (key)), logits[item][j]);

          logits[item][j] = key < N_INNER ? logit : -INFINITY;
        }
      shares[QUERY (item)][LANE] = max (max (logits[item].x, logits[item].y), max (logits[item].z, logits[item].w));
    }
}

/* A NaN need not become the peak, since its own weight spoils the total. */
void
share_weights ()
{
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    {
      float peak = peaks[item];
      float base;
      vec4 powers;

      UNROLL
      for (int lane = 0; lane < LANES; lane++)
        peak = max (peak, shares[QUERY (item)][lane]);

      /* Keys that are hidden weigh nothing, also while no other has come. */
      base = peak == -INFINITY ? 0 : peak;
      powers = exp (logits[item] - base);
      factors[item] = exp (peaks[item] - base);
      peaks[item] = peak;
      totals[item] = fma (totals[item], factors[item], (powers.x + powers.y) + (powers.z + powers.w));
      weights[QUERY (item)][LANE] = powers;
    }
}

/* Results */

void
weigh_values (int first_key, inout vec4 earlier[ITEMS])
{
  int n_lanes = min (LANES, N_INNER - first_key);
  vec4 added[ITEMS];

  UNROLL
  for (int item = 0; item < ITEMS; item++)
    added[item] = vec4 (0);

  for (int first = 0; first < n_lanes; first += VECTORS_AT_ONCE)
    {
      UNROLL
      for (int n = 0; n < VECTORS_AT_ONCE; n++)
        {
          UNROLL
          for (int j = 0; j < 4; j++)
            {
              vec4 value = stage[first + n + j * LANES][LANE];

              UNROLL
              for (int item = 0; item < ITEMS; item++)
                {
                  vec4 weight = weights[QUERY (item)][first + n];

                  added[item] = fma (vec4 (weight[j]), value, added[item]);
                }
            }
        }
    }

  UNROLL
  for (int item = 0; item < ITEMS; item++)
    earlier[item] = fma (earlier[item], vec4 (factors[item]), added[item]);
}

void
store_query (int item)
{
  Place query = query_place (QUERY (item));
  float total = 0;

  UNROLL
  for (int lane = 0; lane < LANES; lane++)
    total += shares[QUERY (item)][lane];

  UNROLL
  for (int step = 0; step < COLUMN_STEPS; step++)
    {
      vec4 means = ZEROES_NAN != 0 && !(total > 0) ? vec4 (0) : sums[step][item] / total;

      UNROLL
      for (int i = 0; i < 4; i++)
        {
          int column = step * STEP + 4 * LANE + i;
          Place place = join (query, column_place (min (column, N_COLUMN - 1)));
          VALUE value = compute (place, means[i]);

          if (column < N_COLUMN && first_query + QUERY (item) < N_ROW)
            store (place, value);
        }
    }
}

/* The first barrier of a turn lets all finish with the stage, and the second lets all see what is new there. */
void
take_keys (int first_key)
{
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    logits[item] = vec4 (0);

  UNROLL
  for (int step = 0; step < FEATURE_STEPS; step++)
    {
      barrier ();
      fill_stage (KEYS_RUN_ALONG_KEYS != 0);
      barrier ();
      if (step + 1 < FEATURE_STEPS)
        fetch_keys (first_key, step + 1);
      else
        fetch_values (first_key, 0);
      multiply_keys (step);
    }
  finish_logits (first_key);

  UNROLL
  for (int step = 0; step < COLUMN_STEPS; step++)
    {
      barrier ();
      fill_stage (VALUES_RUN_ALONG_KEYS != 0);
      if (step == 0)
        share_weights ();
      barrier ();
      if (step + 1 < COLUMN_STEPS)
        fetch_values (first_key, step + 1);
      else
        fetch_keys (first_key + STEP, 0);
      weigh_values (first_key, sums[step]);
    }
}

void
main ()
{
  int batch = GROUP;

  first_query = split (batch, TILES_DOWN) * N_QUERIES;
  head = outer_place (batch);
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    {
      peaks[item] = -INFINITY;
      totals[item] = 0;
      UNROLL
      for (int step = 0; step < COLUMN_STEPS; step++)
        sums[step][item] = vec4 (0);
    }

  fetch_keys (0, 0);
  load_queries ();
  DONT_UNROLL
  for (int first_key = 0; first_key < N_INNER; first_key += STEP)
    take_keys (first_key);

  UNROLL
  for (int item = 0; item < ITEMS; item++)
    shares[QUERY (item)][LANE] = totals[item];
  barrier ();
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    store_query (item);
}
