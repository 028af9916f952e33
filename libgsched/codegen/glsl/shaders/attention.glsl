/* Attention that keeps its scores in the workgroup, after Dao and others' "FlashAttention". It goes through the keys
 * STEP at a time. Each query has the highest logit so far, and its sums are scaled down whenever that rises.
 *
 * The LANES invocations of a team have the same ITEMS queries. Each has a run of a step's keys while it finds logits,
 * and then a run of a step's columns while it weighs values. Keys and values take turns in one stage, and the next are
 * on their way from memory while it is in use. An earlier file has multiply_keys() and weigh_values(), which add the
 * stage's products to a lane's runs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#define N_FETCHES (STEP * LANES / WORKGROUP)

Place head;
int first_query;
PACK fetched[N_FETCHES];
float logits[ITEMS][RUN];
float peaks[ITEMS], totals[ITEMS], factors[ITEMS];
float sums[COLUMN_STEPS][ITEMS][RUN];

/* Loads */

/* The row and the pack of the stage that this invocation's fetch goes to. Neighbours follow memory. */
ivec2
find_slot (int fetch, bool runs_along_keys)
{
  int slot = MEMBER + fetch * WORKGROUP;

  return runs_along_keys ? ivec2 (slot % STEP, slot / STEP) : ivec2 (slot / LANES, slot % LANES);
}

/* These two repeat the last in the place of one past the end. */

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
      int pack = MEMBER % LANES + fetch / ITEMS * LANES;

      queries[query * QUERY_PITCH + pack] = fetch_query_run (query_place (query), pack * RUN, true);
    }
}

void
fetch_keys (int first_key, int step)
{
  UNROLL
  for (int fetch = 0; fetch < N_FETCHES; fetch++)
    {
      ivec2 slot = find_slot (fetch, KEYS_RUN_ALONG_KEYS != 0);
      int key = first_key + slot.x;

      fetched[fetch] = fetch_key_run (join (head, key_place (key)), step * STEP + slot.y * RUN, key < N_INNER);
    }
}

void
fetch_values (int first_key, int step)
{
  UNROLL
  for (int fetch = 0; fetch < N_FETCHES; fetch++)
    {
      ivec2 slot = find_slot (fetch, VALUES_RUN_ALONG_KEYS != 0);
      int key = first_key + slot.x;

      fetched[fetch] = fetch_value_run (join (head, key_place (key)), step * STEP + slot.y * RUN, key < N_INNER);
    }
}

void
fill_stage (bool runs_along_keys)
{
  UNROLL
  for (int fetch = 0; fetch < N_FETCHES; fetch++)
    {
      ivec2 slot = find_slot (fetch, runs_along_keys);

      stage[slot.x * PITCH + slot.y] = fetched[fetch];
    }
}

/* The softmax */

void
clear_runs (out float runs[ITEMS][RUN])
{
  UNROLL
  for (int i = 0; i < ITEMS * RUN; i++)
    runs[i / RUN][i % RUN] = 0;
}

/* Makes logits of the scores. Each lane also shares its highest. */
void
finish_logits (int first_key)
{
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    {
      Place place = query_place (QUERY (item));
      float peak = -INFINITY;

      UNROLL
      for (int i = 0; i < RUN; i++)
        {
          int key = first_key + KEY (LANE, i);
          float logit = operand0 (join (place, key_place (key)), logits[item][i]);

          logits[item][i] = key < N_INNER ? logit : -INFINITY;
          peak = max (peak, logits[item][i]);
        }
      shares[QUERY (item)][LANE] = peak;
    }
}

/* A NaN need not become the peak, since its own weight spoils the total. */
void
share_weights (int item)
{
  float peak = peaks[item];
  float total = 0;
  float powers[RUN];
  float base;

  UNROLL
  for (int lane = 0; lane < LANES; lane++)
    peak = max (peak, shares[QUERY (item)][lane]);

  /* Keys that are hidden weigh nothing, also while no other has come. */
  base = peak == -INFINITY ? 0 : peak;
  UNROLL
  for (int i = 0; i < RUN; i++)
    {
      /* Were the factor that exp() hides multiplied into each term, a mask of -3.4e38 would give inf - inf. */
      precise float exponent = logits[item][i] - base;

      powers[i] = exp (exponent);
      total += powers[i];
    }
  factors[item] = exp (peaks[item] - base);
  peaks[item] = peak;
  totals[item] = fma (totals[item], factors[item], total);
  weights[QUERY (item) * PITCH + LANE] = pack_run (powers);
}

/* Results */

/* A step's terms are summed apart, so that a long sum keeps its low bits. */
void
add_values (int first_key, inout float earlier[ITEMS][RUN])
{
  float added[ITEMS][RUN];

  clear_runs (added);
  weigh_values (first_key, added);
  UNROLL
  for (int i = 0; i < ITEMS * RUN; i++)
    earlier[i / RUN][i % RUN] = fma (earlier[i / RUN][i % RUN], factors[i / RUN], added[i / RUN][i % RUN]);
}

void
store_means (Place query, int first_column, float means[RUN])
{
#if STORES_WIDE
  Place place = join (query, column_place (min (first_column, N_COLUMN - RUN)));
  VALUE values[RUN];

  compute_run (place, means, values);
  if (first_column < N_COLUMN)
    store_run (place, values);
#else
  UNROLL
  for (int i = 0; i < RUN; i++)
    {
      Place place = join (query, column_place (min (first_column + i, N_COLUMN - 1)));
      VALUE value = compute (place, means[i]);

      if (first_column + i < N_COLUMN)
        store (place, value);
    }
#endif
}

void
store_query (int item)
{
  float total = 0;

  UNROLL
  for (int lane = 0; lane < LANES; lane++)
    total += shares[QUERY (item)][lane];

  UNROLL
  for (int step = 0; step < COLUMN_STEPS; step++)
    {
      float means[RUN];

      UNROLL
      for (int i = 0; i < RUN; i++)
        means[i] = ZEROES_NAN != 0 && !(total > 0) ? 0 : sums[step][item][i] / total;
      store_means (query_place (QUERY (item)), step * STEP + LANE * RUN, means);
    }
}

/* The first barrier of a turn lets all finish with the stage, and the second lets all see what is new there. */
void
take_keys (int first_key)
{
  clear_runs (logits);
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
      multiply_keys (step, logits);
    }
  finish_logits (first_key);

  UNROLL
  for (int step = 0; step < COLUMN_STEPS; step++)
    {
      barrier ();
      fill_stage (VALUES_RUN_ALONG_KEYS != 0);
      UNROLL
      for (int item = 0; item < ITEMS; item++)
        if (step == 0)
          share_weights (item);
      barrier ();
      if (step + 1 < COLUMN_STEPS)
        fetch_values (first_key, step + 1);
      else
        fetch_keys (first_key + STEP, 0);
      add_values (first_key, sums[step]);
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
    }
  UNROLL
  for (int step = 0; step < COLUMN_STEPS; step++)
    clear_runs (sums[step]);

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
    if (first_query + QUERY (item) < N_ROW)
      store_query (item);
}
