/* Buffers and mappings as arrays of the two commonest types, for C and Vala.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-mapping.h"
#include "base/gsched-base.h"

#define ELEMENT_BYTES 4

static gboolean
check_dtype (const char *given, const char *wanted, GError **error)
{
  if (g_strcmp0 (given, wanted) != 0)
    return gsched_fail (error, INVALID, "The elements are of type “%s”, and %s was asked for", given, wanted);
  return TRUE;
}

static GschedBuffer *
new_from_elements (GschedContext *context, const char *dtype, gconstpointer values, gsize count, GError **error)
{
  g_autoptr (GBytes) bytes = g_bytes_new (values, count * ELEMENT_BYTES);

  return gsched_buffer_new_from_bytes (context, dtype, (gint64[]){ (gint64) count }, 1, bytes, error);
}

/* An empty result is not NULL, which stands for an error. */
static gpointer
read_elements (GschedBuffer *self, const char *dtype, gsize *count, GCancellable *cancellable, GError **error)
{
  g_autoptr (GBytes) bytes = NULL;
  gsize size;

  if (count != NULL)
    *count = 0;
  if (!check_dtype (gsched_buffer_get_dtype (self), dtype, error))
    return NULL;
  bytes = gsched_buffer_read (self, cancellable, error);
  if (bytes == NULL)
    return NULL;

  size = g_bytes_get_size (bytes);
  if (size == 0)
    return g_malloc0 (ELEMENT_BYTES);
  if (count != NULL)
    *count = size / ELEMENT_BYTES;
  return g_memdup2 (g_bytes_get_data (bytes, NULL), size);
}

static gpointer
get_elements (GschedMapping *self, const char *dtype, gsize *count, GError **error)
{
  gpointer memory = NULL;
  gsize size = 0;

  if (gsched_mapping_get_access (self) == GSCHED_ACCESS_NONE)
    g_set_error_literal (error, GSCHED_ERROR, GSCHED_ERROR_RELEASED, _ ("The mapping has ended"));
  else if (check_dtype (gsched_mapping_get_dtype (self), dtype, error))
    memory = gsched_mapping_get_memory (self, &size);

  if (size > gsched_mapping_get_size (self))
    {
      memory = gsched_fail_null (error, INVALID, "The mapping has gaps between its rows, so it is no plain array");
      size = 0;
    }
  if (count != NULL)
    *count = size / ELEMENT_BYTES;
  return memory;
}

/**
 * gsched_buffer_new_from_floats:
 * @context: a context
 * @values: (array length=n_values) (nullable): the elements, which are copied
 * @n_values: their number
 * @error: return location for an error
 *
 * Makes a buffer of f32 with one dimension.
 *
 * Returns: (transfer full): the buffer
 */
GschedBuffer *
gsched_buffer_new_from_floats (GschedContext *context, const float *values, gsize n_values, GError **error)
{
  return new_from_elements (context, "f32", values, n_values, error);
}

/**
 * gsched_buffer_read_floats:
 * @self: a buffer of f32
 * @n_values: (out) (optional): return location for the number of elements
 * @cancellable: (nullable): ends the wait
 * @error: return location for an error
 *
 * As [method@Gsched.Buffer.read], but gives a typed array, at the cost of one more copy.
 *
 * Returns: (transfer full) (array length=n_values): the elements
 */
float *
gsched_buffer_read_floats (GschedBuffer *self, gsize *n_values, GCancellable *cancellable, GError **error)
{
  return read_elements (self, "f32", n_values, cancellable, error);
}

/**
 * gsched_mapping_get_floats:
 * @self: a mapping of f32
 * @n_values: (out) (optional): return location for the number of elements
 * @error: return location for an error
 *
 * As [method@Gsched.Mapping.get_memory], but checks the type.
 *
 * Returns: (transfer none) (nullable) (array length=n_values): the elements; %NULL if there are none
 */
float *
gsched_mapping_get_floats (GschedMapping *self, gsize *n_values, GError **error)
{
  return get_elements (self, "f32", n_values, error);
}

/**
 * gsched_buffer_new_from_ints:
 * @context: a context
 * @values: (array length=n_values) (nullable): the elements, which are copied
 * @n_values: their number
 * @error: return location for an error
 *
 * Makes a buffer of i32 with one dimension.
 *
 * Returns: (transfer full): the buffer
 */
GschedBuffer *
gsched_buffer_new_from_ints (GschedContext *context, const gint32 *values, gsize n_values, GError **error)
{
  return new_from_elements (context, "i32", values, n_values, error);
}

/**
 * gsched_buffer_read_ints:
 * @self: a buffer of i32
 * @n_values: (out) (optional): return location for the number of elements
 * @cancellable: (nullable): ends the wait
 * @error: return location for an error
 *
 * As [method@Gsched.Buffer.read], but gives a typed array, at the cost of one more copy.
 *
 * Returns: (transfer full) (array length=n_values): the elements
 */
gint32 *
gsched_buffer_read_ints (GschedBuffer *self, gsize *n_values, GCancellable *cancellable, GError **error)
{
  return read_elements (self, "i32", n_values, cancellable, error);
}

/**
 * gsched_mapping_get_ints:
 * @self: a mapping of i32
 * @n_values: (out) (optional): return location for the number of elements
 * @error: return location for an error
 *
 * As [method@Gsched.Mapping.get_memory], but checks the type.
 *
 * Returns: (transfer none) (nullable) (array length=n_values): the elements; %NULL if there are none
 */
gint32 *
gsched_mapping_get_ints (GschedMapping *self, gsize *n_values, GError **error)
{
  return get_elements (self, "i32", n_values, error);
}

/* Far more numbers than a shape needs, and few enough that a wrong buffer costs little memory. */
#define MAX_VALUE_COUNT 65536

gboolean
gsched_buffer_read_value (GschedBuffer *self, GschedValue *value, GCancellable *cancellable, GError **error)
{
  g_autoptr (GBytes) bytes = NULL;

  if (self->type.n_elements > MAX_VALUE_COUNT || self->type.dtype->bits < 8)
    return gsched_fail (error, UNSUPPORTED, "It decides a shape, so it may hold at most %d numbers, of whole bytes",
                        MAX_VALUE_COUNT);
  bytes = gsched_buffer_read (self, cancellable, error);
  if (bytes != NULL)
    gsched_value_add_elements (value, self->type.dtype, g_bytes_get_data (bytes, NULL), self->type.n_elements);
  return bytes != NULL;
}
