/* Folds in three passes over the steps. The first chooses the buffers, and gives each a key from its kernels and their
 * inputs. The second goes backwards, and finds which of them are needed and not in the cache. The third computes those,
 * and frees each intermediate one after its last reader.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-folding.h"

#include <gio/gio.h>

#include "codegen/cpu/gsched-cpu-kernel.h"
#include "ir/gsched-ir-statements.h"

/* The bytes that may be folded at one time, and the work of all folding: this much, and so many times the bytes of the
 * IR's constants. Work is as gsched_kernel_ir_estimate_work() counts it, so this is some tenths of a second. */
#define BASE_BYTES (16 * GSCHED_MIB)
#define BASE_WORK (256 * GSCHED_MIB)
#define WORK_FOR_A_CONSTANT_BYTE 64

/* Between two looks at the cancellable. */
#define WORK_AT_ONCE (4 * GSCHED_MIB)

typedef struct
{
  guint32 last_writer; /* a step, or GSCHED_NONE */
  guint32 n_reads;     /* by steps that are not folded */
  gboolean must_stay;  /* how it is used forbids folding */

  gboolean is_folded;
  guint64 source_bytes; /* of the constants that it is, or is made from */
  gboolean has_key;
  GschedConstantKey key;

  guint32 n_pending_reads; /* by folded kernels that are still to run */
  gboolean is_to_compute;
} BufferState;

typedef struct
{
  GschedIr *ir;
  GschedFusedSteps *steps;
  const GschedFoldingRequest *request;
  BufferState *buffers;
  guint32 *earlier_writers; /* by step: the kernel before it that writes the same buffer, or GSCHED_NONE */

  guint64 constant_bytes;
  guint64 bytes_left;
  guint64 work_left;
} Folder;

/* Goes through the kernels that write a buffer, from the last to the first. */
#define EACH_WRITER(writer, self, buffer)                                                                              \
  for (guint32 (writer) = (self)->buffers[(buffer)->index].last_writer; (writer) != GSCHED_NONE;                       \
       (writer) = (self)->earlier_writers[writer])

/* Goes through the arguments of a kernel that are other buffers than the one that it writes. */
#define EACH_INPUT(input, kernel)                                                                                      \
  GSCHED_EACH (input, &(kernel)->memories)                                                                             \
    if ((input)->buffer != gsched_bound_kernel_get_result (kernel)->buffer)

static guint64
count_bytes (const GschedIrBuffer *buffer)
{
  guint64 bytes;

  if (__builtin_mul_overflow ((guint64) buffer->count.addend, gsched_dtype_size (buffer->dtype), &bytes))
    return GSCHED_UNLIMITED;
  return bytes;
}

static const GschedBoundKernel *
get_kernel (const Folder *self, guint32 step)
{
  return &self->steps->data[step].kernel;
}

static BufferState *
get_result_state (const Folder *self, const GschedBoundKernel *kernel)
{
  return &self->buffers[gsched_bound_kernel_get_result (kernel)->buffer->index];
}

/* The buffer that the step is the last to write, or NULL. */
static GschedIrBuffer *
find_completed (const Folder *self, guint32 step)
{
  GschedIrBuffer *buffer;

  if (self->steps->data[step].statement != NULL)
    return NULL;
  buffer = gsched_bound_kernel_get_result (get_kernel (self, step))->buffer;
  return self->buffers[buffer->index].last_writer == step ? buffer : NULL;
}

/* Finding who uses each buffer */

static void
survey_statement (const Folder *self, const GschedIrStatement *statement)
{
  for (guint32 i = 0; i < statement->n_uses; i++)
    {
      BufferState *state = &self->buffers[statement->uses[i].buffer->index];

      state->n_reads++;
      state->must_stay |= (statement->uses[i].access & GSCHED_ACCESS_WRITE) != 0;
    }
}

/* The steps from @first_in_a_row up to @index are all kernels. */
static void
survey_kernel (const Folder *self, guint32 index, guint32 first_in_a_row)
{
  const GschedFusedStep *step = &self->steps->data[index];
  BufferState *result = get_result_state (self, &step->kernel);
  gboolean is_written_elsewhere = result->last_writer != GSCHED_NONE && result->last_writer < first_in_a_row;
  gboolean stays_apart = step->origin != NULL && step->origin->stays_apart;

  EACH_INPUT (input, &step->kernel)
    self->buffers[input->buffer->index].n_reads++;

  result->must_stay |= result->n_reads > 0 || is_written_elsewhere || stays_apart || step->kernel.ir->is_in_place;
  self->earlier_writers[index] = result->last_writer;
  result->last_writer = index;
}

static void
survey (Folder *self)
{
  guint32 first_in_a_row = 0;

  GSCHED_EACH (buffer, &self->ir->buffers)
    {
      BufferState *state = &self->buffers[(*buffer)->index];

      *state = (BufferState){ .last_writer = GSCHED_NONE, .must_stay = (*buffer)->is_external };
      if ((*buffer)->constant != NULL)
        state->source_bytes = g_bytes_get_size ((*buffer)->constant);
      self->constant_bytes += state->source_bytes;
    }
  self->bytes_left = BASE_BYTES + GSCHED_MAX_CONSTANT_GROWTH * self->constant_bytes;
  self->work_left = BASE_WORK + WORK_FOR_A_CONSTANT_BYTE * self->constant_bytes;

  for (guint32 index = 0; index < self->steps->len; index++)
    {
      if (self->steps->data[index].statement == NULL)
        {
          survey_kernel (self, index, first_in_a_row);
          continue;
        }
      survey_statement (self, self->steps->data[index].statement);
      first_in_a_row = index + 1;
    }
}

/* Keys */

static void
finish_key (GChecksum *checksum, BufferState *state)
{
  gsize size = sizeof state->key.bytes;

  g_checksum_get_digest (checksum, state->key.bytes, &size);
  state->has_key = TRUE;
}

/* A constant of the graph is known by its address, and one that an operator has made by its elements. */
static const GschedConstantKey *
get_key (const Folder *self, const GschedIrBuffer *buffer)
{
  BufferState *state = &self->buffers[buffer->index];
  g_autoptr (GChecksum) checksum = NULL;
  guint8 is_of_the_graph = buffer->tensor != NULL;

  if (state->has_key)
    return &state->key;

  checksum = g_checksum_new (G_CHECKSUM_SHA256);
  g_checksum_update (checksum, &is_of_the_graph, 1);
  if (is_of_the_graph)
    g_checksum_update (checksum, (const guchar *) &buffer->constant, sizeof (gpointer));
  else
    g_checksum_update (checksum, g_bytes_get_data (buffer->constant, NULL), (gssize) state->source_bytes);
  finish_key (checksum, state);
  return &state->key;
}

static void
make_key (const Folder *self, const GschedIrBuffer *buffer)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);

  g_checksum_update (checksum, (const guchar *) "folded", -1);
  g_checksum_update (checksum, (const guchar *) &buffer->count.addend, sizeof (gint64));
  EACH_WRITER (writer, self, buffer)
    {
      const GschedBoundKernel *kernel = get_kernel (self, writer);

      gsched_kernel_ir_add_to_checksum (kernel->ir, checksum);
      GSCHED_EACH (memory, &kernel->memories)
        g_checksum_update (checksum, (const guchar *) &memory->first, sizeof memory->first);
      EACH_INPUT (input, kernel)
        g_checksum_update (checksum, get_key (self, input->buffer)->bytes, sizeof (GschedConstantKey));
    }
  finish_key (checksum, &self->buffers[buffer->index]);
}

/* Choosing */

/* Returns whether the buffer's kernels read only constants. If so, it adds up their work and their sources. */
static gboolean
measure (const Folder *self, const GschedIrBuffer *buffer, guint64 *work, guint64 *source_bytes)
{
  EACH_WRITER (writer, self, buffer)
    {
      *work = gsched_add_saturating (*work, gsched_kernel_ir_estimate_work (get_kernel (self, writer)->ir));
      EACH_INPUT (input, get_kernel (self, writer))
        {
          const BufferState *source = &self->buffers[input->buffer->index];

          if (input->buffer->constant == NULL && !source->is_folded)
            return FALSE;
          *source_bytes = MIN (*source_bytes + source->source_bytes, self->constant_bytes);
        }
    }
  return TRUE;
}

static void
consider (Folder *self, const GschedIrBuffer *buffer)
{
  BufferState *state = &self->buffers[buffer->index];
  guint64 bytes = count_bytes (buffer);
  guint64 work = bytes;
  guint64 source_bytes = 0;

  if (state->must_stay || !measure (self, buffer, &work, &source_bytes))
    return;
  if (bytes > gsched_get_max_folded_bytes (source_bytes) || bytes > self->bytes_left || work > self->work_left)
    return;

  state->is_folded = TRUE;
  state->source_bytes = source_bytes;
  self->bytes_left -= bytes;
  self->work_left -= work;
  if (self->request->cache != NULL)
    make_key (self, buffer);

  /* An input that nothing else reads is freed once this is there. */
  EACH_WRITER (writer, self, buffer)
    EACH_INPUT (input, get_kernel (self, writer))
      {
        BufferState *source = &self->buffers[input->buffer->index];

        source->n_reads--;
        if (source->is_folded && source->n_reads == 0)
          self->bytes_left += count_bytes (input->buffer);
      }
}

/* Computing */

static void
use_cached (const Folder *self, GschedIrBuffer *buffer, GschedCachedConstant *cached)
{
  g_clear_pointer (&buffer->constant, g_bytes_unref);
  buffer->constant = g_bytes_ref (gsched_cached_constant_get_bytes (cached));
  gsched_vector_push (self->request->held, cached);
}

/* Takes a folded buffer from the cache, or else marks it to be computed if anything needs it. Its readers come first.
 */
static void
look_up (const Folder *self, GschedIrBuffer *buffer)
{
  BufferState *state = &self->buffers[buffer->index];
  GschedCachedConstant *cached = NULL;

  if (state->n_reads > 0 && self->request->cache != NULL)
    cached = gsched_constant_cache_find (self->request->cache, &state->key);
  if (cached != NULL)
    use_cached (self, buffer, cached);
  if (cached != NULL || state->n_reads + state->n_pending_reads == 0)
    return;

  state->is_to_compute = TRUE;
  EACH_WRITER (writer, self, buffer)
    EACH_INPUT (input, get_kernel (self, writer))
      self->buffers[input->buffer->index].n_pending_reads++;
}

static gboolean
run_kernel (const GschedBoundKernel *kernel, guint8 *result, GCancellable *cancellable, GError **error)
{
  g_autoptr (GschedCpuKernel) prepared = gsched_cpu_kernel_new (kernel->ir, 1);
  g_autofree gpointer *arguments = g_new (gpointer, kernel->memories.len);
  guint64 n_units = gsched_cpu_kernel_count_units (prepared);
  guint64 n_at_once = gsched_divide_up (n_units, gsched_kernel_ir_estimate_work (kernel->ir) / WORK_AT_ONCE + 1);

  for (guint32 i = 0; i < kernel->memories.len; i++)
    {
      const GschedArgumentMemory *memory = &kernel->memories.data[i];
      guint8 *elements = result;

      if (i + 1 < kernel->memories.len)
        elements = (guint8 *) g_bytes_get_data (memory->buffer->constant, NULL);
      arguments[i] = elements + memory->first * gsched_dtype_size (memory->buffer->dtype);
    }

  for (guint64 first = 0; first < n_units; first += n_at_once)
    {
      if (g_cancellable_set_error_if_cancelled (cancellable, error))
        return FALSE;
      gsched_cpu_kernel_run (prepared, arguments, first, MIN (first + n_at_once, n_units));
    }
  return TRUE;
}

static void
free_finished_inputs (const Folder *self, const GschedBoundKernel *kernel)
{
  EACH_INPUT (input, kernel)
    {
      BufferState *source = &self->buffers[input->buffer->index];

      source->n_pending_reads--;
      if (source->is_folded && source->n_reads + source->n_pending_reads == 0)
        g_clear_pointer (&input->buffer->constant, g_bytes_unref);
    }
}

static gboolean
compute (const Folder *self, GschedIrBuffer *buffer, GError **error)
{
  const BufferState *state = &self->buffers[buffer->index];
  /* A vector that straddles two cache lines takes twice as long to load. */
  g_autofree guint8 *memory = g_try_malloc0 (count_bytes (buffer) + GSCHED_VECTOR_BYTES);
  guint8 *elements;
  GschedIndices writers = { 0 };
  gboolean has_run = TRUE;

  if (memory == NULL)
    return gsched_fail (error, NO_MEMORY, "There is no memory for a constant of %" PRIu64 " bytes",
                        count_bytes (buffer));

  elements = memory + -(guintptr) memory % GSCHED_VECTOR_BYTES;
  EACH_WRITER (writer, self, buffer)
    gsched_vector_push (&writers, writer);
  while (has_run && writers.len > 0)
    {
      const GschedBoundKernel *kernel = get_kernel (self, writers.data[--writers.len]);

      has_run = run_kernel (kernel, elements, self->request->cancellable, error);
      free_finished_inputs (self, kernel);
    }
  gsched_vector_clear (&writers);
  if (!has_run)
    return FALSE;

  buffer->constant = g_bytes_new_with_free_func (elements, count_bytes (buffer), g_free, g_steal_pointer (&memory));
  if (state->n_reads > 0 && self->request->cache != NULL)
    use_cached (self, buffer, gsched_constant_cache_add (self->request->cache, &state->key, buffer->constant));
  return TRUE;
}

static void
remove_folded_steps (const Folder *self)
{
  guint32 n_kept = 0;

  GSCHED_EACH (step, self->steps)
    {
      if (step->statement == NULL && get_result_state (self, &step->kernel)->is_folded)
        gsched_fused_step_clear (step);
      else
        self->steps->data[n_kept++] = *step;
    }
  self->steps->len = n_kept;
}

gboolean
gsched_fold_constants (GschedIr *ir, GschedFusedSteps *steps, const GschedFoldingRequest *request, GError **error)
{
  g_autofree BufferState *buffers = g_new0 (BufferState, ir->buffers.len + 1);
  g_autofree guint32 *earlier_writers = gsched_indices_new (steps->len, GSCHED_NONE);
  Folder self = {
    .ir = ir, .steps = steps, .request = request, .buffers = buffers, .earlier_writers = earlier_writers
  };

  survey (&self);
  for (guint32 step = 0; step < steps->len; step++)
    {
      GschedIrBuffer *buffer = find_completed (&self, step);

      if (buffer != NULL)
        consider (&self, buffer);
    }

  for (guint32 step = steps->len; step-- > 0;)
    {
      GschedIrBuffer *buffer = find_completed (&self, step);

      if (buffer != NULL && buffers[buffer->index].is_folded)
        look_up (&self, buffer);
    }

  for (guint32 step = 0; step < steps->len; step++)
    {
      GschedIrBuffer *buffer = find_completed (&self, step);

      if (buffer == NULL || !buffers[buffer->index].is_to_compute)
        continue;
      if (!compute (&self, buffer, error))
        return FALSE;
    }

  remove_folded_steps (&self);
  return TRUE;
}

GBytes *
gsched_fold_value (GschedIrValue *value)
{
  GschedIr *ir = value->ir;
  GschedTarget target = { .n_workers = 1, .max_arguments = GSCHED_MAX_KERNEL_ARGUMENTS, .fuses = TRUE };
  g_auto (GschedFusedSteps) steps = { 0 };
  GschedIrUse use = { .access = GSCHED_ACCESS_READ };
  GBytes *elements = NULL;

  if (gsched_ir_has_failed (ir))
    return NULL;
  if (gsched_ir_is_empty (value))
    return g_bytes_new (NULL, 0);

  /* Only a buffer that something reads is computed. */
  use.buffer = gsched_ir_add_buffer (ir, value->dtype, gsched_ir_count_elements (value));
  gsched_ir_store (use.buffer, 0, value);
  gsched_ir_add_statement (ir, GSCHED_IR_NODE, NULL, &use, 1);

  gsched_limits_init (&target.limits);
  gsched_fuse (ir, &target, &steps);
  if (gsched_fold_constants (ir, &steps, &(GschedFoldingRequest){ 0 }, NULL))
    elements = g_steal_pointer (&use.buffer->constant);

  /* The IR goes back to what it meant before, for the next value. */
  ir->statements.len -= 2;
  ir->position = ir->statements.len;
  GSCHED_EACH (statement, &ir->statements)
    if (statement->kind == GSCHED_IR_STORE)
      g_clear_pointer (&statement->uses->buffer->constant, g_bytes_unref);
  return elements;
}
