/* Multiplies matrices on one thread: by CBLAS where there is one, and else by plain loops.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/stages/gsched-stage-cpu.h"

#ifdef GSCHED_USE_CBLAS
#include <dlfcn.h>

/* As the CBLAS standard fixes them, so that any library will do and none is needed to build. */
#define ROW_MAJOR 101
#define PLAIN 111
#define TRANSPOSED 112

typedef void (*Sgemm) (
    int, int, int, int, int, int, float, const float *, int, const float *, int, float, float *, int);

static struct
{
  Sgemm sgemm;
  gboolean needs_lock;
  GMutex lock;
} blas;

/* It is opened only when it is needed, since it is large. BLIS comes first: it stays on the calling thread, and many
 * may call it. OpenBLAS either has threads of its own, which compete with the workers, or may hand the same scratch
 * memory to two callers. */
static void
open_library (void)
{
  static const char *const names[] = { "libblis.so.4", "libopenblas.so.0" };

  for (gsize i = 0; blas.sgemm == NULL && i < G_N_ELEMENTS (names); i++)
    {
      gpointer library = dlopen (names[i], RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
      int (*has_threads) (void);

      if (library == NULL)
        continue;
      blas.sgemm = (Sgemm) dlsym (library, "cblas_sgemm");
      has_threads = (int (*) (void)) dlsym (library, "openblas_get_parallel");
      blas.needs_lock = has_threads != NULL && !has_threads ();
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
  if (blas.sgemm == NULL || MAX (a_lead, b_lead) > G_MAXINT)
    return FALSE;
  if (blas.needs_lock)
    g_mutex_lock (&blas.lock);
  blas.sgemm (ROW_MAJOR, a.column_stride == 1 ? PLAIN : TRANSPOSED, b.column_stride == 1 ? PLAIN : TRANSPOSED, (int) m,
              (int) n, (int) k, 1, a.elements, (int) a_lead, b.elements, (int) b_lead, 1, sums, (int) n);
  if (blas.needs_lock)
    g_mutex_unlock (&blas.lock);
  return TRUE;
}
#endif

void
gsched_multiply_matrices (gint64 m, gint64 n, gint64 k, GschedMatrix a, GschedMatrix b, float *sums)
{
#ifdef GSCHED_USE_CBLAS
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
