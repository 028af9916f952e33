/* One conformance suite for every backend.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-kernel-private.h"
#include "support/backends.h"
#include "support/words.h"

#define BYTES 65536
#define HALF (BYTES / 2)
#define MAX_COMMANDS 64

/* Commands work on @own. The host reaches it through @staging, by copies. */
typedef struct
{
  GschedBlock *own;
  GschedBlock *staging;
  GschedPipeline *bump;
  guint64 points[GSCHED_N_QUEUE_KINDS];
  GschedCommand commands[MAX_COMMANDS];
  GschedRegion regions[MAX_COMMANDS][2];
  guint32 first_links[MAX_COMMANDS + 1];
  guint32 links[MAX_COMMANDS];
  guint32 count;
} Fixture;

static Fixture fixture;

static GschedRegion
region (GschedBlock *block, guint64 offset, guint64 size, GschedAccess access)
{
  return (GschedRegion){ .block = block, .offset = offset, .size = size, .access = access };
}

static void
sync_staging (GschedAccess direction)
{
  GschedRegion all = region (fixture.staging, 0, BYTES, direction);

  OK (gsched_region_sync (&all, direction, ERROR));
}

/* Returns the bytes of the staging block. */
static guint8 *
open_fixture (void)
{
  GschedShader *shader = gsched_kernel_get_def (test_kernel ("bump"), NULL)->shader;

  open_backend ();
  fixture = (Fixture){
    .own = new_block (GSCHED_MEMORY_KIND_DEVICE, BYTES),
    .staging = new_block (GSCHED_MEMORY_KIND_STAGING, BYTES),
    .bump = new_pipeline (shader, shader->default_constants),
  };

  for (guint i = 0; i < BYTES; i++)
    fixture.staging->mapped[i] = i % 251;
  sync_staging (GSCHED_ACCESS_WRITE);
  return fixture.staging->mapped;
}

/* Each command follows the one before. */
static GschedCommand *
add (GschedCommandKind kind, GschedRegion first, GschedRegion second)
{
  guint32 index = fixture.count++;

  fixture.regions[index][0] = first;
  fixture.regions[index][1] = second;
  fixture.commands[index] = (GschedCommand){
    .kind = kind,
    .barrier = index > 0,
    .n_regions = second.block != NULL ? 2 : 1,
    .regions = fixture.regions[index],
    .label = "test",
  };
  fixture.links[index] = index;
  fixture.first_links[index + 1] = index;
  return &fixture.commands[index];
}

static void
add_copy (GschedBlock *from, guint64 source, GschedBlock *to, guint64 target, guint64 size)
{
  add (GSCHED_COMMAND_COPY, region (from, source, size, GSCHED_ACCESS_READ),
       region (to, target, size, GSCHED_ACCESS_WRITE));
}

static void
add_fill (guint64 offset, guint64 size, const char *pattern)
{
  GschedCommand *command =
      add (GSCHED_COMMAND_FILL, region (fixture.own, offset, size, GSCHED_ACCESS_WRITE), (GschedRegion){ 0 });

  command->data = (const guint8 *) pattern;
  command->n_data = 8;
}

static void
add_bump (void)
{
  static const guint8 params[8];
  GschedCommand *command =
      add (GSCHED_COMMAND_KERNEL, region (fixture.own, 0, BYTES, GSCHED_ACCESS_READ_WRITE), (GschedRegion){ 0 });

  command->data = params;
  command->n_data = sizeof params;
  command->size[0] = BYTES / sizeof (guint32);
  command->size[1] = command->size[2] = 1;
  command->pipeline = fixture.bump;
  command->routine = &gsched_kernel_get_def (test_kernel ("bump"), NULL)->routine;
}

static GschedCommandList
finish_list (void)
{
  GschedCommandList list = {
    .commands = fixture.commands,
    .count = fixture.count,
    .first_links = fixture.first_links,
    .links = fixture.links,
  };

  fixture.count = 0;
  return list;
}

static void
start (Pending *pending)
{
  memcpy (pending->submission.waits, fixture.points, sizeof fixture.points);
  pending->submission.point = ++fixture.points[pending->submission.queue];
  start_pending (pending);
}

static gboolean
perform (GschedQueueKind queue, GError **error)
{
  Pending pending = { .submission = { .queue = queue, .list = finish_list () } };

  start (&pending);
  return await_pending (&pending, error);
}

static void
upload (void)
{
  add_copy (fixture.staging, 0, fixture.own, 0, BYTES);
  OK (perform (GSCHED_QUEUE_UPLOAD, ERROR));
}

static void
download (void)
{
  add_copy (fixture.own, 0, fixture.staging, 0, BYTES);
  OK (perform (GSCHED_QUEUE_DOWNLOAD, ERROR));
  sync_staging (GSCHED_ACCESS_READ);
}

static const guint64 offsets[] = { 0, 1, 4, 16, 258 };
static const guint64 sizes[] = { 1, 3, 4, 64, 1021, 4096, 20000 };

TEST (copies_move_exactly_their_bytes, ON_EACH)
{
  guint8 *staging = open_fixture ();
  guint8 *expected = keep_full (g_memdup2 (staging, BYTES), g_free);

  upload ();
  for (gsize i = 0; i < G_N_ELEMENTS (offsets) * G_N_ELEMENTS (sizes); i++)
    {
      guint64 source = offsets[i % G_N_ELEMENTS (offsets)];
      guint64 target = HALF + offsets[i / 3 % G_N_ELEMENTS (offsets)];
      guint64 size = sizes[i / G_N_ELEMENTS (offsets)];

      add_copy (fixture.own, source, fixture.own, target, size);
      memcpy (expected + target, expected + source, size);
      OK (perform (GSCHED_QUEUE_COMPUTE, ERROR));
      download ();
      g_assert_cmpmem (staging, BYTES, expected, BYTES);
    }
}

TEST (fills_repeat_their_pattern_over_exactly_their_bytes, ON_EACH)
{
  static const char *const patterns[] = { "abcdefgh", "12341234", "zzzzzzzz" };
  guint8 *staging = open_fixture ();
  guint8 *expected = keep_full (g_memdup2 (staging, BYTES), g_free);

  upload ();
  for (gsize i = 0; i < G_N_ELEMENTS (offsets) * G_N_ELEMENTS (sizes); i++)
    {
      guint64 offset = offsets[i % G_N_ELEMENTS (offsets)];
      guint64 size = sizes[i / G_N_ELEMENTS (offsets)];
      const char *pattern = patterns[i % G_N_ELEMENTS (patterns)];

      add_fill (offset, size, pattern);
      for (guint64 at = 0; at < size; at++)
        expected[offset + at] = pattern[at % 8];
      OK (perform (GSCHED_QUEUE_COMPUTE, ERROR));
      download ();
      g_assert_cmpmem (staging, BYTES, expected, BYTES);
    }
}

static void
assert_all (const guint8 *staging, guint32 value)
{
  download ();
  for (gsize i = 0; i < BYTES / sizeof value; i++)
    g_assert_cmpuint (((const guint32 *) staging)[i], ==, value);
}

TEST (ordered_commands_see_each_other, ON_EACH)
{
  const guint8 *staging = open_fixture ();

  add_fill (0, HALF, "\5\0\0\0\5\0\0\0");
  add_copy (fixture.own, 0, fixture.own, HALF, HALF);
  for (int i = 0; i < 40; i++)
    add_bump ();
  OK (perform (GSCHED_QUEUE_COMPUTE, ERROR));
  assert_all (staging, 45);
}

TEST (a_recording_replays, ON_EACH)
{
  const guint8 *staging = open_fixture ();
  GschedRecording *recording;
  GschedCommandList list;

  add_fill (0, BYTES, "\0\0\0\0\0\0\0\0");
  OK (perform (GSCHED_QUEUE_COMPUTE, ERROR));
  add_bump ();
  add_bump ();
  list = finish_list ();
  recording = OK (the_backend->klass->record (the_backend, GSCHED_QUEUE_COMPUTE, &list, ERROR));
  memset (fixture.commands, 0, sizeof fixture.commands);
  memset (fixture.regions, 0, sizeof fixture.regions);

  for (int i = 0; i < 5; i++)
    {
      Pending pending = { .submission = { .recordings = &recording, .n_recordings = 1 } };

      start (&pending);
      OK (await_pending (&pending, ERROR));
    }
  gsched_recording_unref (recording);
  assert_all (staging, 10);
}

TEST (queues_wait_for_each_other_without_the_host, ON_GPUS)
{
  guint8 *staging = open_fixture ();
  Pending pendings[] = {
    { .submission.queue = GSCHED_QUEUE_UPLOAD },
    { .submission.queue = GSCHED_QUEUE_COMPUTE },
    { .submission.queue = GSCHED_QUEUE_COMPUTE },
  };

  memset (staging, 0, BYTES);
  sync_staging (GSCHED_ACCESS_WRITE);
  for (gsize i = 0; i < G_N_ELEMENTS (pendings); i++)
    {
      if (i == 0)
        add_copy (fixture.staging, 0, fixture.own, 0, BYTES);
      else
        add_bump ();
      pendings[i].submission.list = finish_list ();
      start (&pendings[i]);
    }
  assert_all (staging, 2);
  for (gsize i = 0; i < G_N_ELEMENTS (pendings); i++)
    OK (await_pending (&pendings[i], ERROR));
}

TEST (timings_ascend_on_the_host_clock, ON_EACH)
{
  GschedTiming timings[3] = { 0 };
  Pending pending = { .submission.timings = timings };
  double before_us = gsched_now_us ();

  open_fixture ();
  for (gsize i = 0; i < G_N_ELEMENTS (timings); i++)
    add_bump ();
  pending.submission.list = finish_list ();
  start (&pending);
  OK (await_pending (&pending, ERROR));

  g_assert_cmpfloat (timings[0].start_us, >=, before_us);
  for (gsize i = 0; i < G_N_ELEMENTS (timings); i++)
    g_assert_cmpfloat (timings[i].end_us, >, timings[i].start_us);
  g_assert_cmpfloat (timings[2].start_us, >, timings[0].start_us);
  g_assert_cmpfloat (timings[2].end_us, <=, gsched_now_us ());
}

TEST (an_empty_submission_ends, ON_EACH)
{
  open_fixture ();
  OK (perform (GSCHED_QUEUE_COMPUTE, ERROR));
  g_assert_cmpuint (the_backend->n_submissions, ==, 1);
}

TEST (too_large_a_block_is_an_error, ON_EACH)
{
  open_fixture ();
  FAILS (the_backend->klass->allocate (the_backend,
                                       the_vulkan != NULL ? GSCHED_MEMORY_KIND_DEVICE : GSCHED_MEMORY_KIND_HOST,
                                       (guint64) 1 << 47, ERROR),
         NO_MEMORY, "");
}
