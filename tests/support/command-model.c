/* Adds each command to a list, and carries it out on a copy of the memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/command-model.h"

#include "support/shim.h"

#define READ GSCHED_ACCESS_READ
#define WRITE GSCHED_ACCESS_WRITE
#define READ_WRITE GSCHED_ACCESS_READ_WRITE

/* Adds 1 to as many words as it has invocations. */
static const guint32 workgroup[3] = { 16, 2, 1 };
static const char count_source[] = "#version 450\nlayout (local_size_x = 16, local_size_y = 2) in;\n"
                                   "layout (binding = 0) buffer X { uint x[]; };\n"
                                   "void main () { uvec3 n = gl_NumWorkGroups * gl_WorkGroupSize, p = "
                                   "gl_GlobalInvocationID; x[(p.z * n.y + p.y) * n.x + p.x] += 1u; }";

Model the_model;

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

void
model_submit (GschedSubmission submission)
{
  submission.point = ++the_model.point;
  submit_and_wait (submission);
}

static void
copy_all (GschedBlock *from, GschedBlock *to)
{
  GschedRegion regions[] = { { from, 0, BYTES, READ }, { to, 0, BYTES, WRITE } };
  GschedCommand copy = { .kind = GSCHED_COMMAND_COPY, .regions = regions, .n_regions = 2 };

  model_submit ((GschedSubmission){ .list = { .commands = &copy, .count = 1 } });
}

void
model_upload (void)
{
  memcpy (the_model.staging->mapped, the_model.expected, BYTES);
  OK (gsched_region_sync (&(GschedRegion){ the_model.staging, 0, BYTES, WRITE }, WRITE, ERROR));
  copy_all (the_model.staging, the_model.own);
}

void
model_compare (void)
{
  copy_all (the_model.own, the_model.staging);
  OK (gsched_region_sync (&(GschedRegion){ the_model.staging, 0, BYTES, READ }, READ, ERROR));
  for (guint i = 0; i < BYTES; i++)
    if (the_model.staging->mapped[i] != the_model.expected[i])
      g_error ("Byte %u is %u, not %u", i, the_model.staging->mapped[i], the_model.expected[i]);
}

void
model_open (void)
{
  g_autoptr (GschedKernel) shader = OK (gsched_kernel_new_from_glsl ("count", count_source, ERROR));

  memset (&the_model, 0, sizeof the_model);
  the_model.predicate = NOWHERE;
  the_model.random = keep_full (g_rand_new_with_seed (1), (GDestroyNotify) g_rand_free);
  the_model.kernel =
      gsched_kernel_get_def (KEEP (gsched_kernel_with_func (shader, 64, count_on_cpu, NULL, NULL, ERROR)), NULL);
  open_backend ();
  the_model.pipeline = new_pipeline (the_model.kernel->shader, NULL);
  the_model.own = new_block (GSCHED_MEMORY_KIND_DEVICE, BYTES);
  the_model.staging = new_block (GSCHED_MEMORY_KIND_STAGING, BYTES);

  for (guint i = SOURCES; i < BYTES; i++)
    the_model.expected[i] = g_rand_int (the_model.random);
  model_upload ();
}

void
model_on_each_driver (void (*check) (void))
{
  model_open ();
  check ();
  drop (the_backend);
  if (g_str_equal (the_device, "cpu"))
    return;

  shim.min_storage_alignment = ALIGNMENT;
  shim.max_storage_range = 4096;
  shim.max_workgroups[0] = 8;
  shim.max_workgroups[1] = 3;
  shim.lacks_storage8 = TRUE;
  shim.hidden_extension = the_flags & GSCHED_DEBUG_DISCRETE ? "VK_EXT_robustness2" : "VK_KHR_push_descriptor";
  model_open ();
  check ();
}

guint32
model_get_word (guint64 offset)
{
  guint32 word;

  memcpy (&word, the_model.expected + offset, WORD);
  return word;
}

void
model_set_word (guint64 offset, guint32 word)
{
  memcpy (the_model.expected + offset, &word, WORD);
}

static GschedRegion
region (guint64 offset, guint64 size, GschedAccess access)
{
  if (offset == NOWHERE)
    return (GschedRegion){ .access = access };
  return (GschedRegion){ .block = the_model.own, .offset = offset, .size = size, .access = access };
}

static gboolean
is_running (void)
{
  return the_model.predicate == NOWHERE || model_get_word (the_model.predicate) != 0;
}

static GschedCommand *
add (GschedCommandKind kind, guint32 n_regions, Details **details)
{
  guint32 index = the_model.count++;
  GschedCommand *command = &the_model.commands[index];

  g_assert_cmpuint (index, <, MAX_COMMANDS);
  *details = &the_model.details[index];
  **details = (Details){ .predicate = region (the_model.predicate, WORD, READ) };
  *command = (GschedCommand){
    .kind = kind,
    .barrier = index > 0 && !the_model.is_one_layer,
    .n_regions = n_regions,
    .regions = (*details)->regions,
    .label = "test",
  };
  if (the_model.predicate != NOWHERE && kind != GSCHED_COMMAND_TEST)
    command->predicate = &(*details)->predicate;
  the_model.links[index] = index;
  the_model.first_links[index + 1] = the_model.is_one_layer ? 0 : index;
  return command;
}

void
model_add_test (GschedTest test, guint64 state, guint64 flag, guint flag_bytes, guint64 index)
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

      memcpy (&bits, the_model.expected + flag, flag_bytes);
      is_true = (bits & test.flag_mask) != 0;
    }
  if (!test.is_loop)
    {
      model_set_word (state, is_reached && is_true);
      model_set_word (state + WORD, is_reached && !is_true);
      return;
    }
  model_set_word (state, is_reached && is_true && model_get_word (state) != 0);
  if (model_get_word (state) != 0 && index != NOWHERE)
    model_set_word (index, model_get_word (state + WORD));
  model_set_word (state + WORD, model_get_word (state + WORD) + model_get_word (state));
}

void
model_add_fill (guint64 offset, guint64 size, const char *pattern)
{
  Details *details;
  GschedCommand *command = add (GSCHED_COMMAND_FILL, 1, &details);
  gboolean runs = is_running ();

  details->regions[0] = region (offset, size, WRITE);
  command->data = (const guint8 *) pattern;
  command->n_data = 8;
  for (guint64 at = 0; at < size && runs; at++)
    the_model.expected[offset + at] = pattern[at % 8];
}

void
model_add_copy (guint64 from, guint64 to, guint64 size)
{
  Details *details;

  add (GSCHED_COMMAND_COPY, 2, &details);
  details->regions[0] = region (from, size, READ);
  details->regions[1] = region (to, size, WRITE);
  if (is_running ())
    memcpy (the_model.expected + to, the_model.expected + from, size);
}

void
model_add_box (guint64 from, guint64 to, guint64 row_bytes, guint64 n_rows, guint64 gap)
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
    memcpy (the_model.expected + to + row * (row_bytes + gap), the_model.expected + from + row * row_bytes, row_bytes);
}

void
model_add_sized_kernel (guint64 offset, const guint64 size[3], guint64 size_from, guint n_axes, gboolean is_signed)
{
  Details *details;
  GschedCommand *command = add (GSCHED_COMMAND_KERNEL, 1, &details);
  guint64 most = 1;
  guint64 count = is_running ();

  for (guint axis = 0; axis < 3; axis++)
    {
      guint64 grain = the_model.pipeline != NULL ? workgroup[axis] : 1;
      guint64 length = size[axis];

      if (axis < n_axes)
        length = MIN (length, model_get_word (size_from + axis * WORD));
      if (axis < n_axes && is_signed && (gint32) model_get_word (size_from + axis * WORD) < 0)
        length = 0;
      count *= gsched_align_up (length, grain);
      most *= gsched_align_up (size[axis], grain);
      command->size[axis] = size[axis];
    }
  for (guint64 i = 0; i < count; i++)
    model_set_word (offset + i * WORD, model_get_word (offset + i * WORD) + 1);

  details->regions[0] = region (offset, MAX (most, 1) * WORD, READ_WRITE);
  details->size_from = region (size_from, n_axes * WORD, READ);
  command->size_from = n_axes > 0 ? &details->size_from : NULL;
  command->is_size_signed = is_signed;
  command->pipeline = the_model.pipeline;
  command->routine = &the_model.kernel->routine;
}

void
model_add_kernel (guint64 offset, guint64 width)
{
  model_add_sized_kernel (offset, (const guint64[]){ width, 2, 1 }, NOWHERE, 0, FALSE);
}

GschedCommandList
model_finish_list (void)
{
  GschedCommandList list = {
    .commands = the_model.commands,
    .count = the_model.count,
    .first_links = the_model.first_links,
    .links = the_model.links,
  };

  the_model.count = 0;
  the_model.predicate = NOWHERE;
  the_model.is_one_layer = FALSE;
  return list;
}

void
model_perform (void)
{
  model_submit ((GschedSubmission){ .list = model_finish_list () });
  model_compare ();
}
