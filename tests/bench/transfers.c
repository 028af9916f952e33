/* Memory on the first GPU: allocating it, and moving bytes to it, within it and from it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-device-private.h"
#include "areas.h"
#include "run/memory/gsched-replica.h"

#define N_ROUNDS 15
#define N_FRAMES 30
#define FRAMES_IN_FLIGHT 3

/* Buffers of one size: two on the device and two in pinned memory, for each side; and one in ordinary memory. */
typedef struct
{
  gsize size;
  guint32 *ordinary;
  GschedBuffer *wrapped; /* the ordinary memory */
  GschedBuffer *resident[2];
  HandBuffer local[2];
  HandBuffer pinned[2];
  guint32 stamp;
} Buffers;

static GschedBuffer *
new_buffer (gsize size)
{
  return need (gsched_buffer_new (the_context (), "u32", (gint64[]){ (gint64) size / 4 }, 1, &failure));
}

static void
prefetch (GschedBuffer *buffer)
{
  await (gsched_buffer_prefetch (buffer, the_device (), &failure));
}

static void
buffers_init (Buffers *buffers, gsize size)
{
  *buffers = (Buffers){ size, g_malloc (size) };
  for (guint32 i = 0; i < size / 4; i++)
    buffers->ordinary[i] = i;
  buffers->wrapped = need (gsched_buffer_new_wrapped (the_context (), "u32", (gint64[]){ (gint64) size / 4 }, 1,
                                                      buffers->ordinary, size, g_free, buffers->ordinary, &failure));
  for (guint i = 0; i < 2; i++)
    {
      prefetch (buffers->resident[i] = new_buffer (size));
      buffers->local[i] = by_hand_allocate (the_gpu ()->by_hand, size, FALSE);
      buffers->pinned[i] = by_hand_allocate (the_gpu ()->by_hand, size, TRUE);
      /* Pages that were never written may all be the same one. */
      memcpy (buffers->pinned[i].mapped, buffers->ordinary, size);
    }
}

static void
buffers_clear (Buffers *buffers)
{
  g_object_unref (buffers->wrapped);
  for (guint i = 0; i < 2; i++)
    {
      g_object_unref (buffers->resident[i]);
      by_hand_free (the_gpu ()->by_hand, &buffers->local[i]);
      by_hand_free (the_gpu ()->by_hand, &buffers->pinned[i]);
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Buffers, buffers_clear)

/* No public call only allocates. These are the steps that a run takes for an output, order lock and all. */
static void
allocate (gpointer count)
{
  GschedPool *pool = gsched_memory_manager_get_own_pool (the_device ()->engine->memory, the_device ()->state);

  for (guint i = 0; i < *(const guint *) count; i++)
    {
      GschedTransaction transaction;

      gsched_transaction_begin (&transaction, pool->memory->system, GSCHED_PRIORITY_NORMAL);
      gsched_replica_drop (&transaction, need (gsched_replica_new (&transaction, pool, 1 << 20, &failure)));
      gsched_transaction_end (&transaction);
    }
}

static void
compare_allocations (void)
{
  guint count = 1000;
  Contender all[] = { { "Allocate and free 1 MiB, 1,000 times", allocate, &count },
                      { "cudaMallocAsync", the_gpu ()->has_cuda ? cuda_allocate : NULL, &count } };

  MUST (gsched_device_open (the_device (), NULL, &failure));
  race (all, G_N_ELEMENTS (all), 3 * N_ROUNDS);
  report (&all[0], &all[1], 1);
  if (!the_gpu ()->has_cuda)
    remark ("%s: %.1f", all[0].name, all[0].median_us);
}

static void
upload (gpointer data)
{
  Buffers *buffers = data;
  g_autoptr (GBytes) bytes = g_bytes_new_static (buffers->ordinary, buffers->size);

  await (gsched_buffer_write (buffers->resident[0], bytes, &failure));
}

static void
copy_within (gpointer data)
{
  await (gsched_buffer_copy_from (((Buffers *) data)->resident[1], ((Buffers *) data)->resident[0], &failure));
}

static void
download (gpointer data)
{
  await (gsched_buffer_copy_from (((Buffers *) data)->wrapped, ((Buffers *) data)->resident[1], &failure));
}

static void
compare_copies (Buffers *buffers)
{
  HandWork kernel = by_hand_churn (the_gpu ()->by_hand, &buffers->local[0], &buffers->local[1], 0);
  CudaCopy cuda = { buffers->ordinary, buffers->size };
  Contender all[] = {
    { "Upload from ordinary memory", upload, buffers },
    { "cudaMemcpy", the_gpu ()->has_cuda ? cuda_upload : NULL, &cuda },
    { "Copy within the device", copy_within, buffers },
    { "a copy kernel", by_hand_run_spinning, &kernel },
    { "Download to ordinary memory", download, buffers },
    { "cudaMemcpy", the_gpu ()->has_cuda ? cuda_download : NULL, &cuda },
  };

  race (all, G_N_ELEMENTS (all), N_ROUNDS);
  memset (buffers->ordinary, 0, buffers->size);
  download (buffers);
  for (guint32 i = 0; i < buffers->size / 4; i++)
    if (buffers->ordinary[i] != i)
      g_error ("Word %u did not come back from the device", i);
  report (&all[0], &all[1], 1 / 2.5);
  report (&all[4], &all[5], 1 / 1.5);
  report (&all[2], &all[3], 1.1);
}

/* Stands for a producer, which would write all of the bytes. */
static void
stamp (GschedBuffer *buffer, guint32 word)
{
  g_autoptr (GschedMapping) mapping = need (gsched_buffer_map (buffer, GSCHED_ACCESS_WRITE, NULL, &failure));
  gsize size;
  guint32 *words = gsched_mapping_get_memory (mapping, &size);

  words[size / 4 - 1] = word;
}

/* Takes over @mapping. */
static void
check_stamp (GschedMapping *mapping, guint32 word)
{
  gsize size;
  const guint32 *words = gsched_mapping_get_memory (need (mapping), &size);

  if (words[size / 4 - 1] != word)
    g_error ("A mapped buffer does not hold what was sent");
  g_object_unref (mapping);
}

static void
write_mapped (gpointer data)
{
  stamp (((Buffers *) data)->resident[0], ++((Buffers *) data)->stamp);
}

static void
upload_mapped (gpointer data)
{
  prefetch (((Buffers *) data)->resident[0]);
}

static void
download_mapped (gpointer data)
{
  check_stamp (gsched_buffer_map (((Buffers *) data)->resident[1], GSCHED_ACCESS_READ, NULL, &failure),
               ((Buffers *) data)->stamp);
}

static void
compare_mapped (Buffers *buffers)
{
  HandWork up = by_hand_copy (the_gpu ()->by_hand, HAND_UPLOAD, &buffers->pinned[0], &buffers->local[0]),
           down = by_hand_copy (the_gpu ()->by_hand, HAND_DOWNLOAD, &buffers->local[1], &buffers->pinned[1]);
  Contender all[] = {
    { "Upload a mapped buffer", upload_mapped, buffers, write_mapped },
    { "Vulkan, pinned", by_hand_run_spinning, &up },
    { "Download a mapped buffer", download_mapped, buffers, copy_within },
    { "Vulkan, pinned", by_hand_run_spinning, &down },
  };

  race (all, G_N_ELEMENTS (all), N_ROUNDS);
  report (&all[0], &all[1], 1.05);
  report (&all[2], &all[3], 1.05);
}

typedef struct
{
  GschedPlan *plan;
  guint32 n_rounds;
  GschedBuffer *inputs[FRAMES_IN_FLIGHT];
  GAsyncResult *results[FRAMES_IN_FLIGHT];
} Stream;

static void
store_result (GObject *output, GAsyncResult *result, gpointer slot)
{
  *(GAsyncResult **) slot = g_object_ref (result);
}

static void
send_frame (Stream *stream, guint frame)
{
  g_autoptr (GschedRun) run = NULL;

  stamp (stream->inputs[frame % FRAMES_IN_FLIGHT], frame);
  MUST (gsched_plan_bind (stream->plan, "x", stream->inputs[frame % FRAMES_IN_FLIGHT], &failure));
  run = need (gsched_plan_submit (stream->plan, &failure));
  gsched_buffer_map_async (need (gsched_run_get_output (run, "y", &failure)), GSCHED_ACCESS_READ, NULL, store_result,
                           &stream->results[frame % FRAMES_IN_FLIGHT]);
}

static void
receive_frame (Stream *stream, guint frame)
{
  GAsyncResult **result = &stream->results[frame % FRAMES_IN_FLIGHT];
  g_autoptr (GObject) output = NULL;

  while (*result == NULL)
    g_main_context_iteration (NULL, TRUE);
  output = g_async_result_get_source_object (*result);
  check_stamp (gsched_buffer_map_finish (GSCHED_BUFFER (output), *result, &failure), churn (frame, stream->n_rounds));
  g_clear_object (result);
}

static void
stream_frames (gpointer stream)
{
  for (guint frame = 0; frame < N_FRAMES + FRAMES_IN_FLIGHT; frame++)
    {
      if (frame >= FRAMES_IN_FLIGHT)
        receive_frame (stream, frame - FRAMES_IN_FLIGHT);
      if (frame < N_FRAMES)
        send_frame (stream, frame);
    }
}

static GschedPlan *
compile_churn (GschedBuffer *input, guint32 n_rounds)
{
  g_autoptr (GBytes) spirv = churn_spirv ();
  g_autoptr (GschedKernel) kernel = need (gsched_kernel_new_from_spirv ("churn", spirv, &failure));
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  g_autoptr (GschedGraph) graph = gsched_graph_new ();
  GschedTensor *args[] = { need (gsched_graph_add_input (graph, "x", "u32", (const char *[]){ "n", NULL }, &failure)),
                           need (
                               gsched_graph_add_output (graph, "y", "u32", (const char *[]){ "n", NULL }, &failure)) };
  GschedOperation *operation = need (gsched_graph_add_kernel (graph, kernel, args, 2, NULL, &failure));

  MUST (gsched_operation_set_size (operation, (const char *[]){ "n / 4", NULL }, &failure));
  MUST (gsched_operation_set_param (operation, "rounds", GSCHED_INT (n_rounds), &failure));
  MUST (gsched_plan_options_set_input (options, "x", input, &failure));
  return need (gsched_context_compile (the_context (), graph, options, NULL, &failure));
}

static void
compare_streams (const Buffers *buffers, const char *name, guint32 n_rounds)
{
  ByHand *by_hand = the_gpu ()->by_hand;
  HandWork transfers[] = { by_hand_copy (by_hand, HAND_UPLOAD, &buffers->pinned[0], &buffers->local[0]),
                           by_hand_copy (by_hand, HAND_DOWNLOAD, &buffers->local[1], &buffers->pinned[1]) },
           compute = by_hand_churn (by_hand, &buffers->local[0], &buffers->local[1], n_rounds);
  Stream stream = { .n_rounds = n_rounds };
  Contender all[] = { { name, stream_frames, &stream },
                      { "its two transfers", by_hand_run_both, transfers },
                      { "its compute", by_hand_run_spinning, &compute } };

  for (guint i = 0; i < FRAMES_IN_FLIGHT; i++)
    prefetch (stream.inputs[i] = new_buffer (buffers->size));
  stream.plan = compile_churn (stream.inputs[0], n_rounds);
  race (all, G_N_ELEMENTS (all), N_ROUNDS);
  all[0].median_us /= N_FRAMES;
  report (&all[0], &all[all[1].median_us > all[2].median_us ? 1 : 2], 1.15);
  g_object_unref (stream.plan);
  for (guint i = 0; i < FRAMES_IN_FLIGHT; i++)
    g_object_unref (stream.inputs[i]);
}

/* A frame is 3840 × 2160 pixels of four bytes. A software GPU gets less of everything. */
void
bench_transfers (void)
{
  g_auto (Buffers) large, frames;

  buffers_init (&large, is_software () ? 4 << 20 : CUDA_BYTES);
  buffers_init (&frames, is_software () ? 256 << 10 : 3840 * 2160 * 4);
  compare_allocations ();
  compare_copies (&large);
  compare_mapped (&large);
  compare_streams (&frames, "A light frame in a stream", is_software () ? 1 : 200);
  compare_streams (&frames, "A heavy frame in a stream", is_software () ? 20 : 2000);
}
