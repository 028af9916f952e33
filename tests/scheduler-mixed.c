/* Threads mix eager operations, runs, priorities and drops over all devices, and get what running them in order gives.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-random.h"
#include "support/image-kernels.h"

#define N_THREADS 4
#define N_SLOTS 6
#define N_SHARED 2
#define PIECE 256
#define LENGTH 1024 /* four pieces */

static const char *const ids[] = { "cpu", "gpu0", "gpu1", "gpu", NULL };

typedef struct
{
  GschedBuffer *buffer;
  guint32 values[LENGTH];
} Slot;

/* Each thread has slots of its own. All of them read the constant, and add to the counters, which commutes. */
typedef struct
{
  GschedScheduler *scheduler;
  GschedPlan *plan;
  GschedBuffer *constant;
  GschedBuffer *counters[N_SHARED];
  atomic_uint counts[N_SHARED];
} Shared;

typedef struct
{
  Shared *shared;
  GschedRandom random;
  Slot slots[N_SLOTS];
  GschedLaunch *affine;
  GschedLaunch *sum;
  GschedLaunch *bump;
  GschedLaunch *image_affine;
  GschedLaunch *image_bump;
  GschedWorkOptions *options;
  guint64 ticket;
} Actor;

static guint32
pick (Actor *actor, guint32 bound)
{
  return gsched_random_below (&actor->random, bound);
}

static void
renew (Actor *actor, Slot *slot)
{
  g_clear_object (&slot->buffer);
  slot->buffer = OK (gsched_buffer_new (the_context (), "u32", SHAPE (LENGTH), ERROR));
  memset (slot->values, 0, sizeof slot->values);
}

static void
affine_part (Actor *actor, Slot *from, Slot *to)
{
  guint source = PIECE * pick (actor, 4), target = PIECE * pick (actor, 4), b = gsched_random_next (&actor->random);
  g_autoptr (GschedBuffer) x = OK (gsched_buffer_slice (from->buffer, source, SHAPE (PIECE), ERROR)),
                           y = OK (gsched_buffer_slice (to->buffer, target, SHAPE (PIECE), ERROR));

  OK (gsched_launch_set_param (actor->affine, "b", GSCHED_INT (b), ERROR));
  actor->ticket = enqueue (actor->shared->scheduler, actor->affine, BUFFERS (x, y), actor->options);
  for (guint i = 0; i < PIECE; i++)
    to->values[target + i] = 3 * from->values[source + i] + b;
}

/* On whole buffers, which stay images, or on a piece of each. */
static void
affine_images (Actor *actor, Slot *from, Slot *to)
{
  guint length = pick (actor, 4) == 0 ? PIECE : LENGTH;
  guint first = length * pick (actor, LENGTH / length);
  g_autoptr (GschedBuffer) x =
      OK (gsched_buffer_slice (from->buffer, first, SHAPE (length / IMAGE_WIDTH, IMAGE_WIDTH), ERROR));
  g_autoptr (GschedBuffer) y =
      OK (gsched_buffer_slice (to->buffer, first, SHAPE (length / IMAGE_WIDTH, IMAGE_WIDTH), ERROR));

  actor->ticket = enqueue (actor->shared->scheduler, actor->image_affine, BUFFERS (x, y), actor->options);
  for (guint i = first; i < first + length; i++)
    to->values[i] = 7 * from->values[i] + 1;
}

static void
add_constant (Actor *actor, Slot *from, Slot *to)
{
  actor->ticket = enqueue (actor->shared->scheduler, actor->sum,
                           BUFFERS (from->buffer, actor->shared->constant, to->buffer), actor->options);
  for (guint i = 0; i < LENGTH; i++)
    to->values[i] = from->values[i] + i;
}

static void
count (Actor *actor, Slot *from, Slot *to)
{
  guint index = pick (actor, N_SHARED);
  g_autoptr (GschedBuffer) counter = new_rows (actor->shared->counters[index]);

  actor->ticket = enqueue (actor->shared->scheduler, pick (actor, 2) == 0 ? actor->bump : actor->image_bump, &counter,
                           1, actor->options);
  actor->shared->counts[index]++;
}

static void
copy (Actor *actor, Slot *from, Slot *to)
{
  actor->ticket =
      OK (gsched_scheduler_copy (actor->shared->scheduler, from->buffer, to->buffer, actor->options, ERROR));
  memcpy (to->values, from->values, sizeof to->values);
}

static void
upload (Actor *actor, Slot *from, Slot *to)
{
  g_autoptr (GBytes) bytes = NULL;

  for (guint i = 0; i < LENGTH; i++)
    to->values[i] = gsched_random_next (&actor->random);
  bytes = g_bytes_new (to->values, sizeof to->values);
  actor->ticket = OK (gsched_scheduler_upload (actor->shared->scheduler, bytes, to->buffer, actor->options, ERROR));
}

static void
fill_part (Actor *actor, Slot *from, Slot *to)
{
  guint first = pick (actor, LENGTH), length = pick (actor, LENGTH - first),
        value = gsched_random_next (&actor->random);
  g_autoptr (GschedBuffer) part = OK (gsched_buffer_slice (to->buffer, first, SHAPE (length), ERROR));

  actor->ticket =
      OK (gsched_scheduler_fill (actor->shared->scheduler, part, GSCHED_INT (value), actor->options, ERROR));
  for (guint i = 0; i < length; i++)
    to->values[first + i] = value;
}

/* The slot's buffer is dropped, perhaps with work pending, and the run's output takes its place. */
static void
run_plan (Actor *actor, Slot *from, Slot *to)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  g_autoptr (GschedRun) started = NULL;

  OK (gsched_run_options_bind (options, "x", from->buffer, ERROR));
  gsched_run_options_set_priority (options, (GschedPriority) pick (actor, 3) + GSCHED_PRIORITY_LOW);
  started = OK (gsched_plan_submit_full (actor->shared->plan, options, NULL, ERROR));
  g_set_object (&to->buffer, output (started, "y"));
  for (guint i = 0; i < LENGTH; i++)
    to->values[i] = 5 * from->values[i] + 2;
}

static void
check (Actor *actor, Slot *from, Slot *to)
{
  GschedScheduler *scheduler = actor->shared->scheduler;
  g_autoptr (GBytes) bytes = OK (gsched_scheduler_take_bytes (
      scheduler, OK (gsched_scheduler_download (scheduler, from->buffer, actor->options, ERROR)), NULL, ERROR));

  g_assert_cmpmem (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), from->values, sizeof from->values);
}

static void
rarely (Actor *actor, Slot *from, Slot *to)
{
  guint choice = pick (actor, 4);

  if (choice == 0)
    actor->ticket = OK (gsched_scheduler_barrier (actor->shared->scheduler, ERROR));
  else if (choice == 1)
    actor->ticket = OK (gsched_scheduler_mark (actor->shared->scheduler, ERROR));
  else if (choice == 2)
    renew (actor, to);
  else
    check (actor, from, to);
}

static gpointer
act (gpointer data)
{
  static void (*const actions[]) (Actor *, Slot *, Slot *) = {
    affine_part, affine_part, add_constant, add_constant, count,         copy,
    upload,      fill_part,   run_plan,     rarely,       affine_images, affine_images,
  };
  Actor *actor = data;

  for (guint i = 0; i < N_SLOTS; i++)
    renew (actor, &actor->slots[i]);
  for (guint step = 0; step < (g_test_thorough () ? 5000 : 150); step++)
    {
      guint from = pick (actor, N_SLOTS), to = (from + 1 + pick (actor, N_SLOTS - 1)) % N_SLOTS;

      gsched_work_options_set_device (actor->options, ids[pick (actor, G_N_ELEMENTS (ids))]);
      gsched_work_options_set_priority (actor->options, (GschedPriority) pick (actor, 3) + GSCHED_PRIORITY_LOW);
      gsched_work_options_set_after (actor->options, &actor->ticket, pick (actor, 5) == 0 && actor->ticket != 0);
      actions[pick (actor, G_N_ELEMENTS (actions))](actor, &actor->slots[from], &actor->slots[to]);
    }
  for (guint i = 0; i < N_SLOTS; i++)
    {
      check (actor, &actor->slots[i], NULL);
      g_object_unref (actor->slots[i].buffer);
    }
  return NULL;
}

static void
check_seed (guint64 seed)
{
  Shared shared = { new_scheduler (3, 64), NULL, ramp (LENGTH, 0, 1), { ramp (LENGTH, 0, 0), ramp (LENGTH, 0, 0) } };
  g_autofree Actor *actors = g_new (Actor, N_THREADS);
  pthread_t threads[N_THREADS];

  inputs ("x", LENGTH);
  temporaries ("a b", LENGTH);
  outputs ("y", LENGTH);
  node ("affine x a a=5 @gpu1");
  node ("affine a b b=1 @cpu");
  node ("affine b y b=1 @gpu0");
  shared.plan = compile ();

  /* ThreadSanitizer cannot see the lock under which GObject sets up a class. */
  keep (gsched_run_options_new ());
  feed (shared.plan, "x", 0, 0);
  run (shared.plan);

  for (guint i = 0; i < N_THREADS; i++)
    actors[i] = (Actor){ &shared,
                         { seed * N_THREADS + i },
                         .affine = new_launch ("affine", 3, 0),
                         new_launch ("sum", 0, 0),
                         new_launch ("bump", 0, 0),
                         new_launch ("image-affine", 7, 1),
                         new_launch ("image-bump", 0, 0),
                         on (NULL) };
  for (guint i = 0; i < N_THREADS; i++)
    g_assert_cmpint (pthread_create (&threads[i], NULL, act, &actors[i]), ==, 0);
  for (guint i = 0; i < N_THREADS; i++)
    pthread_join (threads[i], NULL);

  drain (shared.scheduler);
  for (guint i = 0; i < N_SHARED; i++)
    assert_ramp (shared.counters[i], shared.counts[i], 0);
  g_assert_cmpuint (statistics (shared.scheduler)->completed, ==, statistics (shared.scheduler)->scheduled);
}

TEST (with_staged_devices, ON_TWINS) { check_seed (1); }

TEST (with_shared_memory, ONCE)
{
  the_flags |= GSCHED_DEBUG_TWIN;
  check_seed (2);
}

TEST (with_little_memory, ON_TWINS)
{
  the_memory_limit = 6 * measure_rows (LENGTH);
  check_seed (3);
}

TEST (without_the_layer_to_slow_it, ON_TWINS)
{
  the_flags &= ~GSCHED_DEBUG_VALIDATE;
  check_seed (4);
}
