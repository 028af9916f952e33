/* A short list of schedules, with least-recently-used eviction. A key is all the bytes of a problem and a machine
 * model, and a hit compares every one, so no hash can collide.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-plan-cache.h"

/* Few enough to search one by one, and small beside the tensors that such plans compute. */
#define MAX_ENTRIES 32
#define MAX_BYTES (64 * GSCHED_MIB)
/* A problem whose nodes and uses alone are this large would hardly fit with its schedule, so no key is made for it. */
#define MAX_PROBLEM_BYTES (MAX_BYTES / 4)

typedef struct
{
  GBytes *key;
  GschedSchedule *schedule;
  gsize bytes;
} Entry;

/* These go into keys as they lie in memory, so they must have no padding. */
G_STATIC_ASSERT (sizeof (GschedRoot) == 16 && sizeof (GschedUse) == 32 && sizeof (GschedNode) == 32);
G_STATIC_ASSERT (sizeof (GschedImageType) == 20 && sizeof (GschedImageMemory) == 16);
G_STATIC_ASSERT (sizeof (GschedDeviceModel) == 72 + sizeof (GschedLimits));

#define VECTOR_BYTES(vector) ((gsize) (vector).len * sizeof (__typeof__ (*(vector).data)))

/* The size goes first, so that one array cannot be taken for a part of the next. */
static void
append (GString *key, gconstpointer data, gsize size)
{
  g_string_append_len (key, (const char *) &size, sizeof size);
  if (size > 0)
    g_string_append_len (key, data, (gssize) size);
}

static GBytes *
make_key (const GschedProblem *problem, const GschedMachineModel *model)
{
  GString *key = g_string_new (NULL);

  append (key, &problem->effort, sizeof problem->effort);
  append (key, &problem->debug, sizeof problem->debug);
  append (key, &problem->has_linear_ports, sizeof problem->has_linear_ports);
  append (key, model->devices, model->n_devices * sizeof (GschedDeviceModel));
  for (guint device = 0; device < model->n_devices; device++)
    append (key, model->links[device], model->n_devices * sizeof (GschedLink));
  append (key, problem->roots.data, VECTOR_BYTES (problem->roots));
  append (key, problem->nodes.data, VECTOR_BYTES (problem->nodes));
  append (key, problem->uses.data, VECTOR_BYTES (problem->uses));
  append (key, problem->after.data, VECTOR_BYTES (problem->after));
  append (key, problem->costs.data, VECTOR_BYTES (problem->costs));
  append (key, problem->concurrency.data, VECTOR_BYTES (problem->concurrency));
  append (key, problem->images.data, VECTOR_BYTES (problem->images));
  append (key, problem->image_memory.data, VECTOR_BYTES (problem->image_memory));
  return g_string_free_to_bytes (key);
}

static void
drop_oldest_locked (GschedPlanCache *cache)
{
  Entry *entry;

  gsched_assert_locked (&cache->lock);
  entry = g_queue_pop_tail (&cache->entries);
  cache->bytes -= entry->bytes;
  g_bytes_unref (entry->key);
  gsched_schedule_unref (entry->schedule);
  g_free (entry);
}

static GschedSchedule *
look_up (GschedPlanCache *cache, GBytes *key)
{
  GSCHED_LOCKED (&cache->lock);

  for (GList *link = cache->entries.head; link != NULL; link = link->next)
    {
      const Entry *entry = link->data;

      if (!g_bytes_equal (entry->key, key))
        continue;
      g_queue_unlink (&cache->entries, link);
      g_queue_push_head_link (&cache->entries, link);
      return gsched_schedule_ref (entry->schedule);
    }
  return NULL;
}

static void
remember (GschedPlanCache *cache, GBytes *key, GschedSchedule *schedule)
{
  gsize bytes = g_bytes_get_size (key) + VECTOR_BYTES (schedule->places) + VECTOR_BYTES (schedule->operands) +
                VECTOR_BYTES (schedule->steps) + VECTOR_BYTES (schedule->chunks);
  Entry *entry;
  GSCHED_LOCKED (&cache->lock);

  if (bytes > MAX_BYTES)
    return;
  while (cache->entries.length == MAX_ENTRIES || cache->bytes + bytes > MAX_BYTES)
    drop_oldest_locked (cache);
  entry = g_new (Entry, 1);
  *entry = (Entry){ .key = g_bytes_ref (key), .schedule = gsched_schedule_ref (schedule), .bytes = bytes };
  g_queue_push_head (&cache->entries, entry);
  cache->bytes += bytes;
}

GschedSchedule *
gsched_plan_cache_solve (GschedPlanCache *cache,
                         const GschedProblem *problem,
                         const GschedMachineModel *model,
                         gboolean *hit,
                         guint32 *culprit,
                         GError **error)
{
  g_autoptr (GBytes) key = NULL;
  g_autoptr (GschedSchedule) schedule = NULL;

  if (VECTOR_BYTES (problem->nodes) + VECTOR_BYTES (problem->uses) < MAX_PROBLEM_BYTES)
    {
      key = make_key (problem, model);
      schedule = look_up (cache, key);
    }
  *hit = schedule != NULL;
  if (*hit)
    return g_steal_pointer (&schedule);

  schedule = gsched_schedule_new (problem, model, culprit, error);
  if (schedule == NULL)
    return NULL;
  if (problem->debug & GSCHED_DEBUG_VALIDATE)
    {
      if (!gsched_schedule_verify (schedule, problem, model, error))
        return NULL;
    }

  if (key != NULL)
    remember (cache, key, schedule);
  return g_steal_pointer (&schedule);
}

void
gsched_plan_cache_clear (GschedPlanCache *cache)
{
  GSCHED_LOCKED (&cache->lock);

  while (cache->entries.length > 0)
    drop_oldest_locked (cache);
}
