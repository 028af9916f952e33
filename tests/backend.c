/* One conformance suite for every backend.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-kernel-private.h"
#include "device/cpu/gsched-cpu.h"
#include "device/vulkan/gsched-vulkan.h"
#include "support/shim.h"
#include "support/words.h"

#define BYTES 65536
#define HALF (BYTES / 2)
#define MAX_COMMANDS 64

/* Commands work on @own. The host reaches it through @window, by copies. */
typedef struct
{
  GschedVulkan *vulkan;
  GschedBackend *backend;
  GschedBlock *own;
  GschedBlock *window;
  GschedPipeline *bump;
  guint64 points[GSCHED_N_QUEUE_KINDS];
  GschedCommand commands[MAX_COMMANDS];
  GschedRegion regions[MAX_COMMANDS][2];
  guint32 first_links[MAX_COMMANDS + 1];
  guint32 links[MAX_COMMANDS];
  guint32 count;
} Bench;

typedef struct
{
  GschedSubmission submission;
  atomic_bool is_done;
  GError *error;
} Flight;

static const GschedAtomicPriority normal = GSCHED_PRIORITY_NORMAL;
static Bench bench;

static void
ignore_loss (const GError *error, gpointer data)
{
}

static void
close_bench (gpointer unused)
{
  const GschedBackendClass *klass = bench.backend->klass;

  klass->stop (bench.backend);
  if (bench.bump != NULL)
    klass->unref_pipeline (bench.bump);
  klass->free_block (bench.own);
  klass->free_block (bench.window);
  klass->free (bench.backend);
  g_clear_pointer (&bench.vulkan, gsched_vulkan_free);
}

static guint8 *
open_bench (void)
{
  GschedShader *shader = gsched_kernel_get_def (test_kernel ("bump"), NULL)->shader;
  gboolean is_cpu = g_str_equal (the_device, "cpu");

  bench = (Bench){ is_cpu ? NULL : OK (gsched_vulkan_new (the_flags, ERROR)) };
  bench.backend = is_cpu
                      ? gsched_cpu_new (3, NULL, NULL)
                      : OK (gsched_vulkan_open (gsched_vulkan_get_adapter (bench.vulkan, 0), ignore_loss, NULL, ERROR));
  bench.own = OK (bench.backend->klass->allocate (
      bench.backend, is_cpu ? GSCHED_MEMORY_KIND_HOST : GSCHED_MEMORY_KIND_DEVICE, BYTES, ERROR));
  bench.window = OK (bench.backend->klass->allocate (
      bench.backend, is_cpu ? GSCHED_MEMORY_KIND_HOST : GSCHED_MEMORY_KIND_STAGING, BYTES, ERROR));
  if (!is_cpu)
    bench.bump = OK (bench.backend->klass->get_pipeline (bench.backend, shader, shader->default_constants, ERROR));
  keep_full (&bench, close_bench);

  for (guint i = 0; i < BYTES; i++)
    bench.window->mapped[i] = i % 251;
  OK (gsched_region_sync (&(GschedRegion){ bench.window, 0, BYTES, GSCHED_ACCESS_WRITE }, GSCHED_ACCESS_WRITE, ERROR));
  return bench.window->mapped;
}

/* Each command follows the one before. */
static GschedCommand *
add (GschedCommandKind kind, GschedRegion first, GschedRegion second)
{
  guint32 index = bench.count++;

  bench.regions[index][0] = first;
  bench.regions[index][1] = second;
  bench.commands[index] = (GschedCommand){ kind, index > 0, second.block != NULL ? 2 : 1,
                                           .regions = bench.regions[index], .label = "test" };
  bench.links[index] = index;
  bench.first_links[index + 1] = index;
  return &bench.commands[index];
}

static void
add_copy (GschedBlock *from, guint64 source, GschedBlock *to, guint64 target, guint64 size)
{
  add (GSCHED_COMMAND_COPY, (GschedRegion){ from, source, size, GSCHED_ACCESS_READ },
       (GschedRegion){ to, target, size, GSCHED_ACCESS_WRITE });
}

static void
add_fill (guint64 offset, guint64 size, const char *pattern)
{
  GschedCommand *command =
      add (GSCHED_COMMAND_FILL, (GschedRegion){ bench.own, offset, size, GSCHED_ACCESS_WRITE }, (GschedRegion){ 0 });

  command->data = (const guint8 *) pattern;
  command->n_data = 8;
}

static void
add_bump (void)
{
  static const guint8 params[8];
  GschedCommand *command =
      add (GSCHED_COMMAND_KERNEL, (GschedRegion){ bench.own, 0, BYTES, GSCHED_ACCESS_READ_WRITE }, (GschedRegion){ 0 });

  command->data = params;
  command->n_data = sizeof params;
  command->size[0] = BYTES / sizeof (guint32);
  command->size[1] = command->size[2] = 1;
  command->pipeline = bench.bump;
  command->routine = &gsched_kernel_get_def (test_kernel ("bump"), NULL)->routine;
}

static GschedCommandList
take_list (void)
{
  GschedCommandList list = { bench.commands, bench.count, bench.first_links, bench.links };

  bench.count = 0;
  return list;
}

static void
land (GschedSubmission *submission, const GError *error)
{
  gsched_propagate_copy (&((Flight *) submission)->error, error);
  ((Flight *) submission)->is_done = TRUE;
}

static void
start (Flight *flight)
{
  memcpy (flight->submission.waits, bench.points, sizeof bench.points);
  flight->submission.point = ++bench.points[flight->submission.queue];
  flight->submission.urgency = &normal;
  flight->submission.done = land;
  if (!bench.backend->klass->submit (bench.backend, &flight->submission, &flight->error))
    flight->is_done = TRUE;
}

static gboolean
await (Flight *flight, GError **error)
{
  while (!flight->is_done)
    g_usleep (100);
  if (flight->error != NULL)
    g_propagate_error (error, flight->error);
  return flight->error == NULL;
}

static gboolean
perform (GschedQueueKind queue, GError **error)
{
  Flight flight = { { queue, .list = take_list () } };

  start (&flight);
  return await (&flight, error);
}

static void
upload (void)
{
  add_copy (bench.window, 0, bench.own, 0, BYTES);
  OK (perform (GSCHED_QUEUE_UPLOAD, ERROR));
}

static void
download (void)
{
  add_copy (bench.own, 0, bench.window, 0, BYTES);
  OK (perform (GSCHED_QUEUE_DOWNLOAD, ERROR));
  OK (gsched_region_sync (&(GschedRegion){ bench.window, 0, BYTES, GSCHED_ACCESS_READ }, GSCHED_ACCESS_READ, ERROR));
}

static const guint64 offsets[] = { 0, 1, 4, 16, 258 }, sizes[] = { 1, 3, 4, 64, 1021, 4096, 20000 };

TEST (copies_move_exactly_their_bytes, ON_EACH)
{
  guint8 *window = open_bench (), *expected = keep_full (g_memdup2 (window, BYTES), g_free);

  upload ();
  for (gsize i = 0; i < G_N_ELEMENTS (offsets) * G_N_ELEMENTS (sizes); i++)
    {
      guint64 source = offsets[i % G_N_ELEMENTS (offsets)], target = HALF + offsets[i / 3 % G_N_ELEMENTS (offsets)],
              size = sizes[i / G_N_ELEMENTS (offsets)];

      add_copy (bench.own, source, bench.own, target, size);
      memcpy (expected + target, expected + source, size);
      OK (perform (GSCHED_QUEUE_COMPUTE, ERROR));
      download ();
      g_assert_cmpmem (window, BYTES, expected, BYTES);
    }
}

TEST (fills_repeat_their_pattern_over_exactly_their_bytes, ON_EACH)
{
  static const char *const patterns[] = { "abcdefgh", "12341234", "zzzzzzzz" };
  guint8 *window = open_bench (), *expected = keep_full (g_memdup2 (window, BYTES), g_free);

  upload ();
  for (gsize i = 0; i < G_N_ELEMENTS (offsets) * G_N_ELEMENTS (sizes); i++)
    {
      guint64 offset = offsets[i % G_N_ELEMENTS (offsets)], size = sizes[i / G_N_ELEMENTS (offsets)];
      const char *pattern = patterns[i % G_N_ELEMENTS (patterns)];

      add_fill (offset, size, pattern);
      for (guint64 at = 0; at < size; at++)
        expected[offset + at] = pattern[at % 8];
      OK (perform (GSCHED_QUEUE_COMPUTE, ERROR));
      download ();
      g_assert_cmpmem (window, BYTES, expected, BYTES);
    }
}

static void
assert_all (const guint8 *window, guint32 value)
{
  download ();
  for (gsize i = 0; i < BYTES / sizeof value; i++)
    g_assert_cmpuint (((const guint32 *) window)[i], ==, value);
}

TEST (ordered_commands_see_each_other, ON_EACH)
{
  const guint8 *window = open_bench ();

  add_fill (0, HALF, "\5\0\0\0\5\0\0\0");
  add_copy (bench.own, 0, bench.own, HALF, HALF);
  for (int i = 0; i < 40; i++)
    add_bump ();
  OK (perform (GSCHED_QUEUE_COMPUTE, ERROR));
  assert_all (window, 45);
}

TEST (a_recording_replays, ON_EACH)
{
  const guint8 *window = open_bench ();
  GschedRecording *recording;
  GschedCommandList list;

  add_fill (0, BYTES, "\0\0\0\0\0\0\0\0");
  OK (perform (GSCHED_QUEUE_COMPUTE, ERROR));
  add_bump ();
  add_bump ();
  list = take_list ();
  recording = OK (bench.backend->klass->record (bench.backend, GSCHED_QUEUE_COMPUTE, &list, ERROR));
  memset (bench.commands, 0, sizeof bench.commands);
  memset (bench.regions, 0, sizeof bench.regions);

  for (int i = 0; i < 5; i++)
    {
      Flight flight = { { .recordings = &recording, .n_recordings = 1 } };

      start (&flight);
      OK (await (&flight, ERROR));
    }
  gsched_recording_unref (recording);
  assert_all (window, 10);
}

TEST (queues_wait_for_each_other_without_the_host, ON_GPUS)
{
  guint8 *window = open_bench ();
  Flight flights[] = { { { GSCHED_QUEUE_UPLOAD } }, { { GSCHED_QUEUE_COMPUTE } }, { { GSCHED_QUEUE_COMPUTE } } };

  memset (window, 0, BYTES);
  OK (gsched_region_sync (&(GschedRegion){ bench.window, 0, BYTES, GSCHED_ACCESS_WRITE }, GSCHED_ACCESS_WRITE, ERROR));
  for (gsize i = 0; i < G_N_ELEMENTS (flights); i++)
    {
      if (i == 0)
        add_copy (bench.window, 0, bench.own, 0, BYTES);
      else
        add_bump ();
      flights[i].submission.list = take_list ();
      start (&flights[i]);
    }
  assert_all (window, 2);
  for (gsize i = 0; i < G_N_ELEMENTS (flights); i++)
    OK (await (&flights[i], ERROR));
}

TEST (timings_ascend_on_the_host_clock, ON_EACH)
{
  GschedTiming timings[3] = { 0 };
  Flight flight = { { .timings = timings } };
  double before_us = gsched_now_us ();

  open_bench ();
  for (gsize i = 0; i < G_N_ELEMENTS (timings); i++)
    add_bump ();
  flight.submission.list = take_list ();
  start (&flight);
  OK (await (&flight, ERROR));

  g_assert_cmpfloat (timings[0].start_us, >=, before_us);
  for (gsize i = 0; i < G_N_ELEMENTS (timings); i++)
    g_assert_cmpfloat (timings[i].end_us, >, timings[i].start_us);
  g_assert_cmpfloat (timings[2].start_us, >, timings[0].start_us);
  g_assert_cmpfloat (timings[2].end_us, <=, gsched_now_us ());
}

TEST (an_empty_submission_ends, ON_EACH)
{
  open_bench ();
  OK (perform (GSCHED_QUEUE_COMPUTE, ERROR));
  g_assert_cmpuint (bench.backend->n_submissions, ==, 1);
}

TEST (too_large_a_block_is_an_error, ON_EACH)
{
  open_bench ();
  FAILS (bench.backend->klass->allocate (bench.backend,
                                         bench.vulkan != NULL ? GSCHED_MEMORY_KIND_DEVICE : GSCHED_MEMORY_KIND_HOST,
                                         (guint64) 1 << 47, ERROR),
         NO_MEMORY, "");
}
