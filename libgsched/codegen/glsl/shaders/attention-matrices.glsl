/* The two products of an attention on cooperative matrices, from f16. The subgroups share out a product's matrices.
 * Which invocation holds which of their sums is not known, so the lanes get their own through shared memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#define TEAM (MEMBER / LANES)
#define LANE (MEMBER % LANES)
#define KEY(lane, i) ((lane) *RUN + (i))

#define FETCH_WIDE(operand, place, pack) pack = operand (place)
#define pack_run pack_halves

#define MATRICES_ACROSS (STEP / MATRIX_COLUMNS)
#define OWN_MATRICES (N_QUERIES / MATRIX_ROWS * MATRICES_ACROSS / N_SUBGROUPS)
#define PRODUCT_PITCH (STEP / 4 + 1)

/* The bits of f32. The barriers that attention.glsl has before each product also let all finish with the last. */
shared uvec4 product[N_QUERIES * PRODUCT_PITCH];

/* The first column and the first row of one of the subgroup's matrices. */
ivec2
find_corner (int own)
{
  uint matrix = gl_SubgroupID + uint (own * N_SUBGROUPS);

  return ivec2 (matrix % MATRICES_ACROSS * MATRIX_COLUMNS, matrix / MATRICES_ACROSS * MATRIX_ROWS);
}

void
add_product (inout float sums[ITEMS][RUN])
{
  barrier ();
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    {
      int first = QUERY (item) * PRODUCT_PITCH + 2 * LANE;
      vec4 fours[2] = vec4[](uintBitsToFloat (product[first]), uintBitsToFloat (product[first + 1]));

      UNROLL
      for (int i = 0; i < RUN; i++)
        sums[item][i] += fours[i / 4][i % 4];
    }
}

void
multiply_keys (int step, inout float scores[ITEMS][RUN])
{
  UNROLL_MATRICES
  for (int own = 0; own < OWN_MATRICES; own++)
    {
      ivec2 corner = find_corner (own);
      SumMatrix matrix = SumMatrix (0);
      LeftMatrix left;
      RightMatrix right;

      UNROLL_MATRICES
      for (int pack = 0; pack < LANES; pack += MATRIX_DEPTH / RUN)
        {
          LOAD_MATRIX (left, queries, corner.y * QUERY_PITCH + step * LANES + pack, QUERY_PITCH, false);
          LOAD_MATRIX (right, stage, corner.x * PITCH + pack, PITCH, true);
          matrix = MULTIPLY_ADD (left, right, matrix);
        }
      STORE_MATRIX (matrix, product, corner.y * PRODUCT_PITCH + (corner.x >> 2), PRODUCT_PITCH, false);
    }
  add_product (scores);
}

void
weigh_values (int first_key, inout float sums[ITEMS][RUN])
{
  UNROLL_MATRICES
  for (int own = 0; own < OWN_MATRICES; own++)
    {
      ivec2 corner = find_corner (own);
      SumMatrix matrix = SumMatrix (0);
      LeftMatrix left;
      RightMatrix right;

      UNROLL_MATRICES
      for (int key = 0; key < STEP; key += MATRIX_DEPTH)
        {
          LOAD_MATRIX (left, weights, corner.y * PITCH + key / RUN, PITCH, false);
          LOAD_MATRIX (right, stage, key * PITCH + (corner.x >> 3), PITCH, false);
          matrix = MULTIPLY_ADD (left, right, matrix);
        }
      STORE_MATRIX (matrix, product, corner.y * PRODUCT_PITCH + (corner.x >> 2), PRODUCT_PITCH, false);
    }
  add_product (sums);
}
