/* Multiplies matrices on one thread: by a BLAS where there is one, which is opened on first use, and else by plain
 * loops.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/stages/gsched-stage-cpu.h"

#ifdef GSCHED_USE_BLAS
#include <dlfcn.h>

/* Debian's lies beside the default one, which starts threads for each call if OMP_NUM_THREADS is set. */
#define SERIAL_BLIS "/usr/$LIB/blis-serial/libblis.so.4"

/* The Fortran interface. The C one would call it by name, and so might reach another BLAS that the program has. */
typedef void (*Sgemm) (const char *a_order,
                       const char *b_order,
                       const int *m,
                       const int *n,
                       const int *k,
                       const float *alpha,
                       const float *a,
                       const int *a_lead,
                       const float *b,
                       const int *b_lead,
                       const float *beta,
                       float *c,
                       const int *c_lead);

static Sgemm sgemm;

static gboolean
answers_yes (gpointer library, const char *question)
{
  int (*ask) (void) = library != NULL ? (int (*) (void)) dlsym (library, question) : NULL;

  return ask != NULL && ask () != 0;
}

/* BLIS comes first, since many threads may call it. OpenBLAS has threads of its own, which compete with the workers. A
 * build of it without them may hand the same scratch memory to two callers, so that one is never used. */
static void
open_library (void)
{
  gpointer library = dlopen ("libblis.so.4", RTLD_NOW), serial;

  if (answers_yes (library, "bli_info_get_enable_threading") && (serial = dlopen (SERIAL_BLIS, RTLD_NOW)) != NULL)
    library = serial;
  if (library == NULL && !answers_yes (library = dlopen ("libopenblas.so.0", RTLD_NOW), "openblas_get_parallel"))
    return;
  sgemm = (Sgemm) dlsym (library, "sgemm_");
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
  /* Its matrices lie by columns, so it computes the transposed product. */
  sgemm (b.column_stride == 1 ? "N" : "T", a.column_stride == 1 ? "N" : "T", &(int){ (int) n }, &(int){ (int) m },
         &(int){ (int) k }, &(float){ 1 }, b.elements, &(int){ (int) b_lead }, a.elements, &(int){ (int) a_lead },
         &(float){ 1 }, sums, &(int){ (int) n });
  return TRUE;
}
#endif

void
gsched_multiply_matrices (gint64 m, gint64 n, gint64 k, GschedMatrix a, GschedMatrix b, float *sums)
{
#ifdef GSCHED_USE_BLAS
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
