/* Tests, predicates and sizes from tensors, through the interface of each backend.
 *
 * Adding a command also carries it out on a copy of the memory, with which the device's is compared in the end.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-kernel-private.h"
#include "device/cpu/gsched-cpu.h"
#include "device/vulkan/gsched-vulkan.h"
#include "support/backends.h"
#include "support/harness.h"
#include "support/shim.h"

/* The memory has states and other small things, then what is copied, and then what is written. It ends within a word.
 */
#define SOURCES 16384
#define TARGETS 32768
#define BYTES 65535
#define WORD ((guint64) 4)
/* No device needs more. */
#define ALIGNMENT ((guint64) 256)
#define MAX_COMMANDS 1200
#define NOWHERE G_MAXUINT64

#define READ GSCHED_ACCESS_READ
#define WRITE GSCHED_ACCESS_WRITE
#define READ_WRITE GSCHED_ACCESS_READ_WRITE

/* What a command points to. */
typedef struct
{
  GschedRegion regions[GSCHED_N_TEST_REGIONS];
  GschedRegion predicate;
  GschedRegion size_from;
  GschedTest test;
  GschedBox box;
} Details;

typedef struct
{
  GschedVulkan *vulkan;
  GschedBackend *backend;
  GschedBlock *own;
  GschedBlock *staging;
  GschedKernelDef *kernel;
  GschedPipeline *pipeline;
  GRand *random;
  guint64 point;
  guint8 expected[BYTES];

  guint64 predicate; /* of the commands that are added next, or NOWHERE */
  gboolean is_one_layer;
  GschedCommand commands[MAX_COMMANDS];
  Details details[MAX_COMMANDS];
  guint32 first_links[MAX_COMMANDS + 1];
  guint32 links[MAX_COMMANDS];
  guint32 count;
} Fixture;

/* Adds 1 to as many words as it has invocations. */
static const guint32 workgroup[3] = { 16, 2, 1 };
static const char count_source[] = "#version 450\nlayout (local_size_x = 16, local_size_y = 2) in;\n"
                                   "layout (binding = 0) buffer X { uint x[]; };\n"
                                   "void main () { uvec3 n = gl_NumWorkGroups * gl_WorkGroupSize, p = "
                                   "gl_GlobalInvocationID; x[(p.z * n.y + p.y) * n.x + p.x] += 1u; }";
static Fixture fixture;

static gboolean
count_on_cpu (GschedInvocation *invocation, gpointer data, GError **error)
{
  guint32 *words = gsched_invocation_get_arg (invocation, 0, NULL);
  guint64 first, past;

  gsched_invocation_get_range (invocation, &first, &past);
  for (guint64 i = first; i < past; i++)
    words[i]++;
  return TRUE;
}

static void
submit (GschedSubmission submission)
{
  submission.point = ++fixture.point;
  submit_and_wait (fixture.backend, submission);
}

static void
copy_all (GschedBlock *from, GschedBlock *to)
{
  GschedRegion regions[] = { { from, 0, BYTES, READ }, { to, 0, BYTES, WRITE } };
  GschedCommand copy = { .kind = GSCHED_COMMAND_COPY, .regions = regions, .n_regions = 2 };

  submit ((GschedSubmission){ .list = { .commands = &copy, .count = 1 } });
}

/* Gives the device what a test has put into @expected. */
static void
upload (void)
{
  memcpy (fixture.staging->mapped, fixture.expected, BYTES);
  OK (gsched_region_sync (&(GschedRegion){ fixture.staging, 0, BYTES, WRITE }, WRITE, ERROR));
  copy_all (fixture.staging, fixture.own);
}

static void
compare (void)
{
  copy_all (fixture.own, fixture.staging);
  OK (gsched_region_sync (&(GschedRegion){ fixture.staging, 0, BYTES, READ }, READ, ERROR));
  for (guint i = 0; i < BYTES; i++)
    if (fixture.staging->mapped[i] != fixture.expected[i])
      g_error ("Byte %u is %u, not %u", i, fixture.staging->mapped[i], fixture.expected[i]);
}

static void
close_fixture (gpointer unused)
{
  const GschedBackendClass *klass = fixture.backend->klass;

  klass->stop (fixture.backend);
  g_clear_pointer (&fixture.pipeline, klass->unref_pipeline);
  klass->free_block (fixture.own);
  klass->free_block (fixture.staging);
  klass->free (fixture.backend);
  g_clear_pointer (&fixture.vulkan, gsched_vulkan_free);
  g_rand_free (fixture.random);
  g_assert_cmpint (shim.n_live_objects, ==, 0);
  g_assert_cmpint (shim.n_violations, ==, 0);
}

/* The memory starts with zeros up to the sources, and is random after them. */
static void
open_fixture (void)
{
  g_autoptr (GschedKernel) shader = OK (gsched_kernel_new_from_glsl ("count", count_source, ERROR));
  gboolean is_cpu = g_str_equal (the_device, "cpu");
  GschedMemoryKind own_kind = is_cpu ? GSCHED_MEMORY_KIND_HOST : GSCHED_MEMORY_KIND_DEVICE;
  GschedMemoryKind staging_kind = is_cpu ? GSCHED_MEMORY_KIND_HOST : GSCHED_MEMORY_KIND_STAGING;
  GschedBackend *backend;

  memset (&fixture, 0, sizeof fixture);
  fixture.predicate = NOWHERE;
  fixture.random = g_rand_new_with_seed (1);
  fixture.kernel =
      gsched_kernel_get_def (KEEP (gsched_kernel_with_func (shader, 64, count_on_cpu, NULL, NULL, ERROR)), NULL);
  if (is_cpu)
    backend = gsched_cpu_new (2, NULL, NULL);
  else
    {
      fixture.vulkan = OK (gsched_vulkan_new (the_flags, ERROR));
      backend = OK (gsched_vulkan_open (gsched_vulkan_get_adapter (fixture.vulkan, 0), ignore_loss, NULL, ERROR));
      fixture.pipeline = OK (backend->klass->get_pipeline (backend, fixture.kernel->shader, NULL, ERROR));
    }
  fixture.backend = backend;
  fixture.own = OK (backend->klass->allocate (backend, own_kind, BYTES, ERROR));
  fixture.staging = OK (backend->klass->allocate (backend, staging_kind, BYTES, ERROR));
  keep_full (&fixture, close_fixture);

  for (guint i = SOURCES; i < BYTES; i++)
    fixture.expected[i] = g_rand_int (fixture.random);
  upload ();
}

/* Runs @check on the device as it is, and on a GPU again with the least that Vulkan allows, or less. */
static void
on_each_driver (void (*check) (void))
{
  open_fixture ();
  check ();
  drop (&fixture);
  if (g_str_equal (the_device, "cpu"))
    return;

  shim.min_storage_alignment = ALIGNMENT;
  shim.max_storage_range = 4096;
  shim.max_workgroups[0] = 8;
  shim.max_workgroups[1] = 3;
  shim.lacks_storage8 = TRUE;
  shim.hidden_extension = the_flags & GSCHED_DEBUG_DISCRETE ? "VK_EXT_robustness2" : "VK_KHR_push_descriptor";
  open_fixture ();
  check ();
}

static guint32
pick (guint32 count)
{
  return g_rand_int_range (fixture.random, 0, (gint32) count);
}

static guint32
get_word (guint64 offset)
{
  guint32 word;

  memcpy (&word, fixture.expected + offset, WORD);
  return word;
}

static void
set_word (guint64 offset, guint32 word)
{
  memcpy (fixture.expected + offset, &word, WORD);
}

static GschedRegion
region (guint64 offset, guint64 size, GschedAccess access)
{
  if (offset == NOWHERE)
    return (GschedRegion){ .access = access };
  return (GschedRegion){ .block = fixture.own, .offset = offset, .size = size, .access = access };
}

static gboolean
is_running (void)
{
  return fixture.predicate == NOWHERE || get_word (fixture.predicate) != 0;
}

/* Unless all are one layer, each command follows the one before. */
static GschedCommand *
add (GschedCommandKind kind, guint32 n_regions, Details **details)
{
  guint32 index = fixture.count++;
  GschedCommand *command = &fixture.commands[index];

  g_assert_cmpuint (index, <, MAX_COMMANDS);
  *details = &fixture.details[index];
  **details = (Details){ .predicate = region (fixture.predicate, WORD, READ) };
  *command = (GschedCommand){
    .kind = kind,
    .barrier = index > 0 && !fixture.is_one_layer,
    .n_regions = n_regions,
    .regions = (*details)->regions,
    .label = "test",
  };
  if (fixture.predicate != NOWHERE && kind != GSCHED_COMMAND_TEST)
    command->predicate = &(*details)->predicate;
  fixture.links[index] = index;
  fixture.first_links[index + 1] = fixture.is_one_layer ? 0 : index;
  return command;
}

/* The fixture's predicate encloses it. */
static void
add_test (GschedTest test, guint64 state, guint64 flag, guint flag_bytes, guint64 index)
{
  Details *details;
  GschedCommand *command = add (GSCHED_COMMAND_TEST, GSCHED_N_TEST_REGIONS, &details);
  gboolean is_reached = is_running ();
  gboolean is_true = TRUE;

  details->test = test;
  details->regions[GSCHED_TEST_STATE] = region (state, 2 * WORD, test.is_loop ? READ_WRITE : WRITE);
  details->regions[GSCHED_TEST_FLAG] = region (flag, flag_bytes, READ);
  details->regions[GSCHED_TEST_ENCLOSING] = details->predicate;
  details->regions[GSCHED_TEST_INDEX] = region (index, WORD, WRITE);
  command->data = (const guint8 *) &details->test;
  command->n_data = sizeof test;

  if (flag != NOWHERE)
    {
      guint64 bits = 0;

      memcpy (&bits, fixture.expected + flag, flag_bytes);
      is_true = (bits & test.flag_mask) != 0;
    }
  if (!test.is_loop)
    {
      set_word (state, is_reached && is_true);
      set_word (state + WORD, is_reached && !is_true);
      return;
    }
  set_word (state, is_reached && is_true && get_word (state) != 0);
  if (get_word (state) != 0 && index != NOWHERE)
    set_word (index, get_word (state + WORD));
  set_word (state + WORD, get_word (state + WORD) + get_word (state));
}

static void
add_fill (guint64 offset, guint64 size, const char *pattern)
{
  Details *details;
  GschedCommand *command = add (GSCHED_COMMAND_FILL, 1, &details);
  gboolean runs = is_running ();

  details->regions[0] = region (offset, size, WRITE);
  command->data = (const guint8 *) pattern;
  command->n_data = 8;
  for (guint64 at = 0; at < size && runs; at++)
    fixture.expected[offset + at] = pattern[at % 8];
}

static void
add_copy (guint64 from, guint64 to, guint64 size)
{
  Details *details;

  add (GSCHED_COMMAND_COPY, 2, &details);
  details->regions[0] = region (from, size, READ);
  details->regions[1] = region (to, size, WRITE);
  if (is_running ())
    memcpy (fixture.expected + to, fixture.expected + from, size);
}

/* Copies packed rows to ones that have a @gap between them. */
static void
add_box (guint64 from, guint64 to, guint64 row_bytes, guint64 n_rows, guint64 gap)
{
  Details *details;
  GschedCommand *command = add (GSCHED_COMMAND_COPY, 2, &details);

  details->box.row_bytes = row_bytes;
  gsched_box_add_axis (&details->box, n_rows, row_bytes, row_bytes + gap);
  details->regions[0] = region (from, gsched_box_get_span (&details->box, GSCHED_BOX_FROM), READ);
  details->regions[1] = region (to, gsched_box_get_span (&details->box, GSCHED_BOX_TO), WRITE);
  command->data = (const guint8 *) &details->box;
  command->n_data = sizeof details->box;
  for (guint64 row = 0; row < n_rows && is_running (); row++)
    memcpy (fixture.expected + to + row * (row_bytes + gap), fixture.expected + from + row * row_bytes, row_bytes);
}

/* Counts the invocations into the words at @offset. The @n_axes words at @size_from lower @size. */
static void
add_sized_kernel (guint64 offset, const guint64 size[3], guint64 size_from, guint n_axes, gboolean is_signed)
{
  Details *details;
  GschedCommand *command = add (GSCHED_COMMAND_KERNEL, 1, &details);
  guint64 most = 1;
  guint64 count = is_running ();

  for (guint axis = 0; axis < 3; axis++)
    {
      guint64 grain = fixture.pipeline != NULL ? workgroup[axis] : 1;
      guint64 length = size[axis];

      if (axis < n_axes)
        length = MIN (length, get_word (size_from + axis * WORD));
      if (axis < n_axes && is_signed && (gint32) get_word (size_from + axis * WORD) < 0)
        length = 0;
      count *= gsched_align_up (length, grain);
      most *= gsched_align_up (size[axis], grain);
      command->size[axis] = size[axis];
    }
  for (guint64 i = 0; i < count; i++)
    set_word (offset + i * WORD, get_word (offset + i * WORD) + 1);

  details->regions[0] = region (offset, MAX (most, 1) * WORD, READ_WRITE);
  details->size_from = region (size_from, n_axes * WORD, READ);
  command->size_from = n_axes > 0 ? &details->size_from : NULL;
  command->is_size_signed = is_signed;
  command->pipeline = fixture.pipeline;
  command->routine = &fixture.kernel->routine;
}

static void
add_kernel (guint64 offset, guint64 width)
{
  add_sized_kernel (offset, (const guint64[]){ width, 2, 1 }, NOWHERE, 0, FALSE);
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
  fixture.predicate = NOWHERE;
  fixture.is_one_layer = FALSE;
  return list;
}

static void
perform (void)
{
  submit ((GschedSubmission){ .list = finish_list () });
  compare ();
}

/* Each flag has the top bit of one byte set, or none, and its neighbours have all. Half of the masks leave out the
 * sign. */
static void
check_flags (void)
{
  guint64 flag = SOURCES;

  for (guint bytes = 1; bytes <= 8; bytes *= 2)
    for (guint i = 0; i < 2 * (bytes + 1); i++)
      {
        GschedTest test = { .flag_mask = G_MAXUINT64 >> (64 - 8 * bytes + i % 2) };
        guint64 at = flag + 8 + (guint64) (i / 2 + i) % 4 * bytes;

        memset (fixture.expected + flag, 0xff, 64);
        memset (fixture.expected + at, 0, bytes);
        if (i / 2 < bytes)
          fixture.expected[at + i / 2] = 0x80;
        upload ();
        add_test (test, WORD + 3 * WORD * i, at, bytes, NOWHERE);
        perform ();
        flag += 64;
      }

  add_test ((GschedTest){ .flag_mask = 0xff }, 0, BYTES - 1, 1, NOWHERE);
  perform ();
}

TEST (flags_of_each_size_are_read_alone, ON_CPU | ON_STAGED) { on_each_driver (check_flags); }

static void
add_round (void)
{
  fixture.predicate = NOWHERE;
  add_test ((GschedTest){ .flag_mask = G_MAXUINT32, .is_loop = TRUE }, 0, ALIGNMENT, WORD, 2 * ALIGNMENT);
  fixture.predicate = 0;

  /* The first kernel counts the flag up to zero. */
  add_kernel (ALIGNMENT, 16);
  for (guint64 i = 1; i < 5; i++)
    add_kernel (TARGETS, 16 * i);
}

TEST (a_round_costs_one_test_and_one_barrier_to_the_indirect_stage, ON_GPU)
{
  GschedRecording *recordings[3];
  GschedCommandList list;

  open_fixture ();
  set_word (0, 1);
  set_word (ALIGNMENT, -9);
  upload ();

  for (guint i = 0; i < 4; i++)
    add_round ();
  fixture.commands[0].barrier = TRUE;
  list = finish_list ();
  shim.n_dispatches = shim.n_compute_barriers = 0;
  recordings[0] = OK (fixture.backend->klass->record (fixture.backend, GSCHED_QUEUE_COMPUTE, &list, ERROR));
  g_assert_cmpint (shim.n_dispatches, ==, 4);
  g_assert_cmpint (shim.n_compute_barriers, ==, list.count);
  g_assert_cmpint (shim.n_indirect_barriers, ==, 4);

  for (guint i = 0; i < 8; i++)
    add_round ();
  finish_list ();
  recordings[1] = recordings[2] = recordings[0];
  submit ((GschedSubmission){ .recordings = recordings, .n_recordings = 3 });
  gsched_recording_unref (recordings[0]);
  g_assert_cmpuint (get_word (WORD), ==, 9);
  compare ();
}

TEST (sizes_and_unknown_predicates_of_a_layer_share_a_barrier, ON_GPU)
{
  open_fixture ();
  set_word (0, 20);
  upload ();

  fixture.is_one_layer = TRUE;
  for (guint i = 0; i < 3; i++)
    add_sized_kernel (TARGETS + i * 1024, (const guint64[]){ 64, 2, 1 }, 0, 1, FALSE);
  fixture.predicate = 0;
  for (guint64 i = 3; i < 9; i++)
    add_kernel (TARGETS + i * 1024, 8 * i);
  submit ((GschedSubmission){ .list = finish_list () });
  g_assert_cmpint (shim.n_dispatches, ==, 4);
  g_assert_cmpint (shim.n_indirect_barriers, ==, 1);
  compare ();
}

/* More different grids than push constants hold, than one descriptor does, and more tests than fit the first scratch
 * memory. */
static void
check_long_lists (void)
{
  GschedTest test = { .flag_mask = 0xff };

  add_test (test, 0, SOURCES, 1, NOWHERE);
  for (guint i = 0; i < 560; i++)
    {
      fixture.predicate = i % 2 * WORD;
      add_sized_kernel (TARGETS, (const guint64[]){ 16, 2, 1 + i / 2 % 23 }, NOWHERE, 0, FALSE);
    }
  perform ();

  for (guint i = 0; i < 300; i++)
    add_test ((GschedTest){ .flag_mask = 1 }, 2 * WORD * i, SOURCES + i, 1, NOWHERE);
  for (guint i = 0; i < 300; i++)
    {
      fixture.predicate = 2 * WORD * (299 - i);
      add_kernel (TARGETS, 1 + i % 50);
    }
  perform ();
}

TEST (long_lists_run, ON_GPU) { on_each_driver (check_long_lists); }

/* Neighbours of one layer, which meet within words, up to the end of the memory. */
static void
check_neighbours (void)
{
  static const guint64 sizes[] = { 1, 2, 3, 4, 5, 7, 16, 255, 1024, 9001 };

  set_word (WORD, 1);
  upload ();
  for (guint round = 0; round < 4; round++)
    {
      fixture.is_one_layer = TRUE;
      for (guint64 at = TARGETS, size; at < BYTES; at += size)
        {
          guint64 from = SOURCES + pick (2) * pick (300);

          size = sizes[pick (G_N_ELEMENTS (sizes))];
          size = MIN (size, BYTES - at);
          fixture.predicate = pick (4) > 0 ? WORD : 0;
          if (pick (2) == 0 && (at > TARGETS || round % 2 == 0))
            add_fill (at, size, &"abcdefghijklmnop"[pick (8)]);
          else
            add_copy (from, at, size);
        }
      perform ();
    }
}

TEST (predicated_copies_and_fills_keep_to_their_bytes, ON_EACH) { on_each_driver (check_neighbours); }

/* Random lists use few words as states, predicates, flags and sizes, so that one command often changes what another
 * depends on. */
#define N_WORDS 12

static guint64
pick_word (guint n_words)
{
  return (guint64) pick (N_WORDS + 1 - n_words) * WORD;
}

static void
add_random_test (void)
{
  guint bytes = 1 << pick (4);
  GschedTest test = { .flag_mask = (guint64) 1 << pick (8 * bytes), .is_loop = pick (3) == 0 };
  guint64 flag = SOURCES + pick (100) * bytes;
  guint64 index = test.is_loop && pick (2) ? TARGETS + pick (100) * WORD : NOWHERE;
  guint64 state = pick_word (2);

  if (fixture.predicate == state || fixture.predicate == state + WORD)
    fixture.predicate = NOWHERE;
  add_test (test, state, test.is_loop && pick (2) ? NOWHERE : flag, bytes, index);
}

static void
add_random_command (void)
{
  static const char *const words[] = { "\0\0\0\0\0\0\0\0", "\1\0\0\0\3\0\0\0", "\x21\0\0\0\x07\0\0\0",
                                       "\xfe\xff\xff\xff\0\1\0\0" };
  guint64 target = TARGETS + pick (20) * ALIGNMENT;
  guint64 loose = (guint64) pick (2) * pick (ALIGNMENT);
  guint64 size = 1 + pick (pick (2) ? 20 : 9000);
  guint64 grid[3] = { pick (2) ? 1 + pick (256) : pick (32), 1, 1 };
  guint n_axes = 1 + pick (3);

  /* A kernel has up to 1,024 invocations, whose words any device can bind. */
  if (grid[0] <= 32)
    {
      grid[1] = 1 + pick (10);
      grid[2] = 1 + pick (3);
    }
  else
    grid[2] = 1 + pick (2);

  switch (pick (9))
    {
    case 0:
    case 1:
      add_random_test ();
      break;
    case 2:
      add_fill (pick_word (2), (1 + pick (2)) * WORD, words[pick (G_N_ELEMENTS (words))]);
      break;
    case 3:
      add_fill (target + loose, size, "abcdefgh");
      break;
    case 4:
      add_copy (SOURCES + pick (2) * loose, target + loose, size);
      break;
    case 5:
      add_box (SOURCES + loose, target + loose, (1 + pick (9)) << pick (5), 1 + pick (40), pick (3) << pick (5));
      break;
    case 6:
      add_sized_kernel (target, grid, NOWHERE, 0, FALSE);
      break;
    default:
      add_sized_kernel (target, grid, pick_word (n_axes), n_axes, pick (2));
    }
}

static void
add_random_commands (guint count)
{
  for (guint i = 0; i < count; i++)
    {
      if (pick (3) == 0)
        fixture.predicate = pick (4) == 0 ? NOWHERE : pick_word (1);
      add_random_command ();
    }
}

static void
check_random_lists (void)
{
  GschedTiming timings[40];

  for (guint i = 0; i < 8; i++)
    {
      for (guint j = 0; j < N_WORDS; j++)
        set_word (j * WORD, pick (4) > 0 ? pick (200) : 0);
      upload ();
      add_random_commands (G_N_ELEMENTS (timings));
      submit ((GschedSubmission){ .list = finish_list (), .timings = i % 4 == 3 ? timings : NULL });
      compare ();
    }
}

TEST (random_lists_match_the_model, ON_EACH) { on_each_driver (check_random_lists); }

/* Without the validation layer there are fewer barriers. */
TEST (random_lists_match_without_validation, ON_GPU)
{
  the_flags &= ~GSCHED_DEBUG_VALIDATE;
  on_each_driver (check_random_lists);
}

TEST (commands_run_one_at_a_time_while_shaders_are_watched, ON_GPU)
{
  static const GschedDebugFlags flags[] = { GSCHED_DEBUG_BOUNDS, GSCHED_DEBUG_PRINTF };

  for (gsize i = 0; i < G_N_ELEMENTS (flags); i++)
    {
      the_flags = flags[i];
      open_fixture ();
      for (guint j = 0; j < N_WORDS; j++)
        set_word (j * WORD, j * 5);
      upload ();
      for (guint j = 0; j < 20; j++)
        {
          fixture.predicate = pick_word (1);
          add_random_command ();
          submit ((GschedSubmission){ .list = finish_list () });
        }
      compare ();
      drop (&fixture);
    }
}
