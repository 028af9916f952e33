/* Multiplies matrices on one thread: by CBLAS where there is one, and else by plain loops.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/stages/gsched-stage-cpu.h"

#ifdef GSCHED_CBLAS_LIBRARIES
#include <cblas.h>
#include <dlfcn.h>

typedef __typeof__ (cblas_sgemm) *Sgemm;

static Sgemm sgemm;

/* It is opened only when it is needed: it is large, and a build of it with threads starts them as it loads. */
static void
open_library (void)
{
  static const char *const names[] = { GSCHED_CBLAS_LIBRARIES };

  for (gsize i = 0; sgemm == NULL && i < G_N_ELEMENTS (names); i++)
    {
      gpointer library = dlopen (names[i], RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

      sgemm = library != NULL ? (Sgemm) dlsym (library, "cblas_sgemm") : NULL;
    }
}

/* The stride that BLAS calls the leading dimension. Along a side of length 1 a stride means nothing, but must not be
 * short. */
static gint64
find_lead (GschedMatrix matrix, gint64 rows, gint64 columns)
{
  return matrix.column_stride == 1 ? MAX (matrix.row_stride, columns) : MAX (matrix.column_stride, rows);
}

static gboolean
multiply_by_blas (gint64 m, gint64 n, gint64 k, GschedMatrix a, GschedMatrix b, float *sums)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  gint64 a_lead = find_lead (a, m, k), b_lead = find_lead (b, k, n);

  pthread_once (&once, open_library);
  if (sgemm == NULL || MAX (a_lead, b_lead) > G_MAXINT)
    return FALSE;
  sgemm (CblasRowMajor, a.column_stride == 1 ? CblasNoTrans : CblasTrans,
         b.column_stride == 1 ? CblasNoTrans : CblasTrans, (int) m, (int) n, (int) k, 1, a.elements, (int) a_lead,
         b.elements, (int) b_lead, 1, sums, (int) n);
  return TRUE;
}
#endif

void
gsched_multiply_matrices (gint64 m, gint64 n, gint64 k, GschedMatrix a, GschedMatrix b, float *sums)
{
#ifdef GSCHED_CBLAS_LIBRARIES
  /* For one row, as in a depthwise convolution, BLAS would spend longer on packing than on multiplying. */
  if ((m > 1 || b.column_stride != 1) && multiply_by_blas (m, n, k, a, b, sums))
    return;
#endif
  for (gint64 row = 0; row < m; row++)
    for (gint64 inner = 0; inner < k; inner++)
      {
        float factor = a.elements[row * a.row_stride + inner * a.column_stride], *restrict to = sums + row * n;
        const float *restrict from = b.elements + inner * b.row_stride;

        if (b.column_stride == 1)
          for (gint64 column = 0; column < n; column++)
            to[column] += factor * from[column];
        else
          for (gint64 column = 0; column < n; column++)
            to[column] += factor * from[column * b.column_stride];
      }
}
