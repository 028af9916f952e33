/* Registers and runs the tests: all, or those whose paths start with the argument.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/harness.h"

#include <ftw.h>
#include <glib/gstdio.h>

#include "support/shim.h"

typedef struct
{
  char *path;
  Where where;
  void (*body) (void);
} Test;

typedef struct
{
  gpointer data;
  GDestroyNotify release;
} Kept;

GschedGraph *the_graph;
const char *the_device;
GschedDebugFlags the_flags;
guint64 the_memory_limit;
_Thread_local GError *harness_error;

static GPtrArray *tests;
static GschedContext *context;
static char *folder;
static guint n_started;
static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;
static GArray *kept;

static void
test_free (gpointer test)
{
  g_free (((Test *) test)->path);
  g_free (test);
}

void
harness_add (const char *file, const char *name, Where where, void (*body) (void))
{
  static const char *const suffixes[] = { "", "/cpu", "/gpu", "/staged", "/twins" };
  g_autofree char *area = g_path_get_basename (file);

  *strrchr (area, '.') = '\0';
  if (tests == NULL)
    tests = g_ptr_array_new_with_free_func (test_free);
  for (guint bit = 0; bit < G_N_ELEMENTS (suffixes); bit++)
    if (where & (1 << bit))
      g_ptr_array_add (
          tests, g_memdup2 (&(Test){ g_strdelimit (g_strconcat ("/", area, "/", name, suffixes[bit], NULL), "_", '-'),
                                     1 << bit, body },
                            sizeof (Test)));
}

gpointer
keep_full (gpointer data, GDestroyNotify release)
{
  Kept item = { data, release };

  g_assert_nonnull (data);
  pthread_mutex_lock (&kept_lock);
  g_array_append_val (kept, item);
  pthread_mutex_unlock (&kept_lock);
  return data;
}

gpointer
keep (gpointer object)
{
  return keep_full (object, g_object_unref);
}

void
drop (gpointer object)
{
  guint index;
  Kept item;

  pthread_mutex_lock (&kept_lock);
  for (index = kept->len - 1; g_array_index (kept, Kept, index).data != object; index--)
    g_assert_cmpuint (index, >, 0);
  item = g_array_index (kept, Kept, index);
  g_array_remove_index (kept, index);
  pthread_mutex_unlock (&kept_lock);

  if (object == context)
    context = NULL;
  item.release (item.data);
}

void
iterate_pending (void)
{
  while (g_main_context_iteration (NULL, FALSE))
    continue;
}

void
drop_everything (void)
{
  while (kept->len > 0)
    drop (g_array_index (kept, Kept, kept->len - 1).data);
  iterate_pending ();
  g_clear_object (&the_graph);
  the_graph = gsched_graph_new ();
}

GschedContext *
the_context (void)
{
  if (context == NULL)
    context = KEEP (g_initable_new (GSCHED_TYPE_CONTEXT, NULL, ERROR, "debug", the_flags, "memory-limit",
                                    the_memory_limit, "n-workers", 4, NULL));
  return context;
}

GFile *
scratch_file (const char *name)
{
  g_autofree char *path = g_strdup_printf ("%s/test %u é/%s", folder, n_started, name),
                  *parent = g_path_get_dirname (path);

  g_assert_no_errno (g_mkdir_with_parents (parent, 0700));
  return keep (g_file_new_for_path (path));
}

void
store_result (GObject *source, GAsyncResult *result, gpointer slot)
{
  *(GAsyncResult **) slot = keep (g_object_ref (result));
}

void
count_call (int *counter)
{
  (*counter)++;
}

void
harness_check (const char *place, const char *call, GQuark domain, int code, const char *text)
{
  g_autoptr (GError) error = g_steal_pointer (&harness_error);

  if (domain == 0 ? error == NULL : g_error_matches (error, domain, code) && strstr (error->message, text) != NULL)
    return;
  g_error ("%s: %s gave %s (code %d), and should give %s (code %d)", place, call,
           error != NULL ? error->message : "no error", error != NULL ? error->code : 0,
           text != NULL ? text : "no error", code);
}

static int
remove_entry (const char *path, const struct stat *status, int type, struct FTW *place)
{
  return g_remove (path);
}

static void
remove_tree (const char *path)
{
  nftw (path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* Compiled shaders stay in the cache, to save time. Measured speeds and tuning would change later tests' plans. */
static void
run_test (gconstpointer data)
{
  g_autofree char *speeds = g_build_filename (folder, "gsched-1", "speed", NULL);
  g_autofree char *tuning = g_build_filename (folder, "gsched-1", "tuning", NULL);
  const Test *test = data;

  n_started++;
  shim_reset ();
  the_device = test->where == ON_CPU ? "cpu" : "gpu0";
  the_memory_limit = G_MAXUINT64;
  the_flags = GSCHED_DEBUG_VALIDATE | GSCHED_DEBUG_POISON;
  if (test->where & (ON_STAGED | ON_TWINS))
    the_flags |= GSCHED_DEBUG_DISCRETE;
  if (test->where & ON_TWINS)
    the_flags |= GSCHED_DEBUG_TWIN;

  test->body ();
  drop_everything ();
  remove_tree (speeds);
  remove_tree (tuning);
  g_assert_cmpint (shim.n_violations, ==, 0);
}

guint
count_seeds (guint quick, guint thorough)
{
  if (g_test_thorough ())
    return thorough;
  return IS_SANITIZED ? (quick + 2) / 3 : quick;
}

int
main (int argc, char **argv)
{
  int status;

  folder = OK (g_dir_make_tmp ("gsched-tests-XXXXXX", ERROR));
  g_setenv ("XDG_CACHE_HOME", folder, TRUE);
  g_unsetenv ("GSCHED_DEBUG");
  g_test_init (&argc, &argv, NULL);

  kept = g_array_new (FALSE, FALSE, sizeof (Kept));
  the_graph = gsched_graph_new ();
  for (guint i = 0; i < tests->len; i++)
    {
      const Test *test = tests->pdata[i];

      if (argc < 2 || g_str_has_prefix (test->path, argv[1]))
        g_test_add_data_func (test->path, test, run_test);
    }
  status = g_test_run ();

  remove_tree (folder);
  g_free (folder);
  return status;
}
