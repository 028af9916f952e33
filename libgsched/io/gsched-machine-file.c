/* Reads and writes the machine file. A key that is left out keeps the model's default, and so the writer leaves it out.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-machine-file.h"

#include "io/gsched-json-reader.h"
#include "io/gsched-json-writer.h"

#define VERSION 1
/* Sizes are rounded up to an alignment and then added, and below this their sums cannot overflow. */
#define MAX_ALIGNMENT (1024 * GSCHED_MIB)

static const char *const kinds[] = { [GSCHED_DEVICE_KIND_CPU] = "cpu", [GSCHED_DEVICE_KIND_GPU] = "gpu", NULL };
static const char *const sharings[] = {
  [GSCHED_SHARING_LINKED] = "linked", [GSCHED_SHARING_STAGED] = "staged", [GSCHED_SHARING_SHARED] = "shared", NULL
};

/* The keys of a device's "formats". */
static const char *const format_uses[GSCHED_N_FORMAT_USES + 1] = {
  [GSCHED_FORMAT_USE_SAMPLED] = "sampled", [GSCHED_FORMAT_USE_FILTERED] = "filtered", [GSCHED_FORMAT_USE_SRGB] = "srgb",
  [GSCHED_FORMAT_USE_STORAGE] = "storage", [GSCHED_FORMAT_USE_ATOMIC] = "atomic",
};

/* A device whose entry has no "formats" and names none of these has them all. */
#define IMAGE_FEATURES                                                                                                 \
  (GSCHED_FEATURE_BIT (IMAGE_READ_WITHOUT_FORMAT) | GSCHED_FEATURE_BIT (IMAGE_WRITE_WITHOUT_FORMAT) |                  \
   GSCHED_FEATURE_BIT (IMAGE_EXTENDED_FORMATS) | GSCHED_FEATURE_BIT (IMAGE_CUBE_ARRAY) |                               \
   GSCHED_FEATURE_BIT (IMAGE_GATHER_EXTENDED) | GSCHED_FEATURE_BIT (IMAGE_ATOMIC_INT64) |                              \
   GSCHED_FEATURE_BIT (IMAGE_ATOMIC_FLOAT32) | GSCHED_FEATURE_BIT (IMAGE_ATOMIC_FLOAT32_ADD) |                         \
   GSCHED_FEATURE_BIT (IMAGE_ATOMIC_FLOAT32_MIN_MAX) | GSCHED_FEATURE_BIT (TEXTURE_DYNAMIC_INDEXING) |                 \
   GSCHED_FEATURE_BIT (IMAGE_DYNAMIC_INDEXING) | GSCHED_FEATURE_BIT (TEXTURE_NON_UNIFORM_INDEXING) |                   \
   GSCHED_FEATURE_BIT (IMAGE_NON_UNIFORM_INDEXING))

/* gsched 0.1 named only the atomics in buffers, and of those not the plain ones of floats. */
#define PLAIN_FLOAT_ATOMICS                                                                                            \
  (GSCHED_BUFFER_ATOMIC (FLOAT16) | GSCHED_BUFFER_ATOMIC (FLOAT32) | GSCHED_BUFFER_ATOMIC (FLOAT64))
#define FIRST_ATOMICS ((GSCHED_BIT (GSCHED_N_ATOMICS) - 1) & ~PLAIN_FLOAT_ATOMICS)

static gboolean
read_time (JsonObject *object, const char *key, double *us, GError **error)
{
  if (!gsched_json_get_amount (object, key, us, error))
    return FALSE;
  if (*us > GSCHED_MAX_COST_US)
    return gsched_fail (error, INVALID, "“%s”: A time is at most %g µs, and %g was given", key, GSCHED_MAX_COST_US,
                        *us);
  return TRUE;
}

static gboolean
read_rate (JsonObject *object, const char *key, double *rate, GError **error)
{
  if (!gsched_json_get_amount (object, key, rate, error))
    return FALSE;
  if (*rate != 0 && *rate < GSCHED_MIN_BYTES_PER_US)
    return gsched_fail (error, INVALID, "“%s”: A speed is at least %g, or 0 for no limit, and %g was given", key,
                        GSCHED_MIN_BYTES_PER_US, *rate);
  return TRUE;
}

/* The members of a GschedDeviceModel that say how fast it is. Each is a double. */
static const struct
{
  const char *key;
  gsize offset;
  gboolean (*read) (JsonObject *object, const char *key, double *figure, GError **error);
} speeds[] = {
  { "launch_us", offsetof (GschedDeviceModel, launch_us), read_time },
  { "barrier_us", offsetof (GschedDeviceModel, barrier_us), read_time },
  { "submit_us", offsetof (GschedDeviceModel, submit_us), read_time },
  { "bytes_per_us", offsetof (GschedDeviceModel, bytes_per_us), read_rate },
};

static gboolean
check_device_keys (JsonObject *object, GError **error)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  g_auto (GStrv) known = NULL;

  g_strv_builder_add_many (builder, "id", "kind", "name", "usable", "software", "sharing", "memory_bytes",
                           "coherence_bytes", "features", "formats", "matrix", "cores", NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (speeds); i++)
    g_strv_builder_add (builder, speeds[i].key);
  for (guint i = 0; i < GSCHED_N_LIMITS; i++)
    g_strv_builder_add (builder, gsched_limit_name (i));
  known = g_strv_builder_end (builder);
  return gsched_json_check_keys (object, (const char *const *) known, error);
}

static gboolean
check_alignment (guint64 alignment, GError **error)
{
  gboolean is_power_of_two = alignment != 0 && (alignment & (alignment - 1)) == 0;

  if (!is_power_of_two || alignment > MAX_ALIGNMENT)
    return gsched_fail (error, INVALID, "An alignment must be a power of two up to 1 GiB, and %" PRIu64 " was given",
                        alignment);
  return TRUE;
}

/* A use that is left out has every format. An unknown name is passed over, as a feature's is. */
static gboolean
read_formats (JsonObject *formats, GschedLimits *limits, GError **error)
{
  if (!gsched_json_check_keys (formats, format_uses, error))
    return FALSE;
  for (guint use = 0; use < GSCHED_N_FORMAT_USES; use++)
    {
      g_autofree const char **names = NULL;

      if (!json_object_has_member (formats, format_uses[use]))
        continue;
      if (!gsched_json_get_strings (formats, format_uses[use], &names, error))
        return FALSE;
      limits->formats[use] = 0;
      for (gsize i = 0; names[i] != NULL; i++)
        if (gsched_format_find (names[i]) != GSCHED_NO_FORMAT)
          limits->formats[use] |= GSCHED_FORMAT_BIT (gsched_format_find (names[i]));
    }
  return TRUE;
}

static gboolean
read_matrix (JsonObject *object, GschedMatrixShape *shape, GError **error)
{
  if (!gsched_json_check_keys (object, GSCHED_STRINGS ("rows", "columns", "depth", "subgroup_size"), error) ||
      !gsched_json_get_count (object, "rows", &shape->rows, error) ||
      !gsched_json_get_count (object, "columns", &shape->columns, error) ||
      !gsched_json_get_count (object, "depth", &shape->depth, error) ||
      !gsched_json_get_count (object, "subgroup_size", &shape->subgroup_size, error))
    return FALSE;
  if (!gsched_matrix_shape_is_valid (shape))
    return gsched_fail (
        error, INVALID,
        "“rows”, “columns” and “depth” must be powers of two from 8 to 128, and “subgroup_size” one up to 128");
  return TRUE;
}

/* A file that names only FIRST_ATOMICS has the others that go with them. */
static guint64
complete_atomics (guint64 named)
{
  guint64 in_buffers = named | PLAIN_FLOAT_ATOMICS;

  if ((named & ~FIRST_ATOMICS) != 0)
    return named;
  return in_buffers | in_buffers << GSCHED_N_ATOMICS;
}

/* An unknown name is passed over: a later gsched may have written it, and no shader here can need it. */
static void
set_features (GschedLimits *limits, const char *const *names)
{
  limits->features = 0;
  limits->atomics = 0;
  for (gsize i = 0; names[i] != NULL; i++)
    {
      limits->features |= gsched_feature_find (names[i]);
      limits->atomics |= gsched_atomic_find (names[i]);
    }
  limits->atomics = complete_atomics (limits->atomics);
}

static gboolean
read_limits (JsonObject *object, GschedLimits *limits, GError **error)
{
  g_autofree const char **features = NULL;
  JsonObject *formats = NULL;
  JsonObject *matrix = NULL;

  for (guint i = 0; i < GSCHED_N_LIMITS; i++)
    if (!gsched_json_get_count (object, gsched_limit_name (i), gsched_limit_at (limits, i), error))
      return FALSE;
  if (!gsched_json_get_strings (object, "features", &features, error))
    return FALSE;

  /* Without the key, a device has every feature. */
  if (json_object_has_member (object, "features"))
    set_features (limits, features);

  if (!gsched_json_get_object (object, "formats", &formats, error))
    return FALSE;
  if (formats != NULL && !read_formats (formats, limits, error))
    return gsched_fail_in (error, "“formats”: ");
  if (formats == NULL && (limits->features & IMAGE_FEATURES) == 0)
    limits->features |= IMAGE_FEATURES;

  if (!gsched_json_get_count (object, "cores", &limits->n_cores, error) ||
      !gsched_json_get_object (object, "matrix", &matrix, error))
    return FALSE;
  if (matrix != NULL && !read_matrix (matrix, &limits->matrix, error))
    return gsched_fail_in (error, "“matrix”: ");

  if (!check_alignment (limits->alignment, error))
    return FALSE;
  return check_alignment (limits->uniform_alignment, error);
}

static gboolean
read_figures (JsonObject *object, GschedDeviceModel *device, GError **error)
{
  guint sharing = GSCHED_SHARING_LINKED;

  for (gsize i = 0; i < G_N_ELEMENTS (speeds); i++)
    if (!speeds[i].read (object, speeds[i].key, G_STRUCT_MEMBER_P (device, speeds[i].offset), error))
      return FALSE;
  if (!gsched_json_get_choice (object, "sharing", sharings, &sharing, error))
    return FALSE;
  device->sharing = sharing;

  if (!gsched_json_get_boolean (object, "usable", &device->usable, error))
    return FALSE;
  if (!gsched_json_get_boolean (object, "software", &device->software, error))
    return FALSE;
  if (!gsched_json_get_count (object, "memory_bytes", &device->memory_bytes, error))
    return FALSE;
  if (!gsched_json_get_count (object, "coherence_bytes", &device->coherence_bytes, error))
    return FALSE;
  if (!check_alignment (device->coherence_bytes, error))
    return FALSE;
  return read_limits (object, &device->limits, error);
}

static guint
find_device (const GschedMachineModel *model, const char *id)
{
  for (guint device = 0; device < model->n_devices; device++)
    if (g_str_equal (model->ids[device], id))
      return device;
  return GSCHED_NONE;
}

/* Which device an entry of "devices" describes. The strings belong to the file's tree. */
typedef struct
{
  const char *id;
  const char *name; /* may be NULL */
  guint kind;       /* a GschedDeviceKind */
} Identity;

static gboolean
read_identity (JsonObject *object, Identity *identity, GError **error)
{
  if (!gsched_json_require (object, "id", error))
    return FALSE;
  if (!gsched_json_require (object, "kind", error))
    return FALSE;
  if (!gsched_json_get_string (object, "id", &identity->id, error))
    return FALSE;
  if (!gsched_check_name (identity->id, "device", error))
    return FALSE;
  if (!gsched_json_get_string (object, "name", &identity->name, error))
    return FALSE;
  return gsched_json_get_choice (object, "kind", kinds, &identity->kind, error);
}

/* Whether the model can have a device called @id at @index. */
static gboolean
check_new_device (const GschedMachineModel *model, const char *id, guint index, GError **error)
{
  guint namesake = find_device (model, id);

  if (namesake != GSCHED_NONE && namesake != index)
    return gsched_fail (error, INVALID, "The id “%s” is taken", id);
  if (g_str_equal (id, "gpu"))
    return gsched_fail (error, INVALID, "The id “gpu” stands for any GPU, so no device can have it");
  if (index == GSCHED_MAX_DEVICES)
    return gsched_fail (error, UNSUPPORTED, "A machine has at most %d devices beside the host", GSCHED_MAX_DEVICES - 1);
  return TRUE;
}

/* Every model has a host from the start. The file's first device of kind "cpu" describes that, and each other is added.
 */
static gboolean
read_device (GschedMachineModel *model, JsonNode *node, gboolean *has_read_host, GError **error)
{
  JsonObject *object = gsched_json_as_object (node, error);
  Identity identity = { 0 };
  gboolean is_host;
  guint index;

  if (object == NULL)
    return FALSE;
  if (!check_device_keys (object, error))
    return FALSE;
  if (!read_identity (object, &identity, error))
    return FALSE;

  is_host = identity.kind == GSCHED_DEVICE_KIND_CPU && !*has_read_host;
  index = is_host ? GSCHED_HOST : model->n_devices;
  if (!check_new_device (model, identity.id, index, error))
    return FALSE;

  if (is_host)
    {
      /* A tensor that is too large for one allocation of any other pool is kept whole on the host. */
      if (json_object_has_member (object, "max_allocation"))
        return gsched_fail (error, INVALID, "The host has no “max_allocation”");
      g_free (model->ids[index]);
      model->ids[index] = g_strdup (identity.id);
      model->devices[index].usable = TRUE;
      *has_read_host = TRUE;
    }
  else
    gsched_machine_model_add (model, identity.id, identity.kind);
  model->names[index] = g_strdup (identity.name);

  if (!read_figures (object, &model->devices[index], error))
    return FALSE;
  if (identity.kind != GSCHED_DEVICE_KIND_GPU && model->devices[index].sharing != GSCHED_SHARING_LINKED)
    return gsched_fail (error, INVALID, "Only a GPU has “sharing”");
  return TRUE;
}

static gboolean
read_link_end (const GschedMachineModel *model, JsonObject *object, const char *key, guint *device, GError **error)
{
  const char *id = NULL;

  if (!gsched_json_require (object, key, error))
    return FALSE;
  if (!gsched_json_get_string (object, key, &id, error))
    return FALSE;
  *device = find_device (model, id);
  if (*device == GSCHED_NONE)
    return gsched_fail (error, NOT_FOUND, "The machine has no device “%s”", id);
  return TRUE;
}

/* @linked has, for each device, a bit for each one that it has a link to. */
static gboolean
read_link (GschedMachineModel *model, guint32 *linked, JsonNode *node, GError **error)
{
  JsonObject *object = gsched_json_as_object (node, error);
  GschedLink link = { 0 };
  guint from, to;

  if (object == NULL)
    return FALSE;
  if (!gsched_json_check_keys (object, GSCHED_STRINGS ("from", "to", "bytes_per_us", "latency_us"), error))
    return FALSE;
  if (!read_link_end (model, object, "from", &from, error))
    return FALSE;
  if (!read_link_end (model, object, "to", &to, error))
    return FALSE;
  if (!read_rate (object, "bytes_per_us", &link.bytes_per_us, error))
    return FALSE;
  if (!read_time (object, "latency_us", &link.latency_us, error))
    return FALSE;
  if (linked[from] & GSCHED_BIT (to))
    return gsched_fail (error, INVALID, "There is already a link from “%s” to “%s”", model->ids[from], model->ids[to]);

  linked[from] |= GSCHED_BIT (to);
  /* A file may list every pair of devices. Nothing is copied from a device to itself, so that link is passed over. */
  if (from != to)
    model->links[from][to] = link;
  return TRUE;
}

static gboolean
read_machine (GschedMachineModel *model, JsonObject *top, GError **error)
{
  JsonArray *devices = NULL;
  JsonArray *links = NULL;
  guint32 linked[GSCHED_MAX_DEVICES] = { 0 };
  gboolean has_read_host = FALSE;

  if (!gsched_json_check_keys (top, GSCHED_STRINGS ("gsched-machine", "$schema", "devices", "links", "notes"), error))
    return FALSE;
  if (!gsched_json_require (top, "devices", error))
    return FALSE;
  if (!gsched_json_get_array (top, "devices", &devices, error))
    return FALSE;
  if (!gsched_json_get_array (top, "links", &links, error))
    return FALSE;

  for (guint i = 0; i < json_array_get_length (devices); i++)
    if (!read_device (model, json_array_get_element (devices, i), &has_read_host, error))
      return gsched_fail_in (error, "Device %u: ", i + 1);
  for (guint i = 0; links != NULL && i < json_array_get_length (links); i++)
    if (!read_link (model, linked, json_array_get_element (links, i), error))
      return gsched_fail_in (error, "Link %u: ", i + 1);
  return TRUE;
}

GschedMachineModel *
gsched_machine_file_read (GBytes *text, GError **error)
{
  g_autoptr (JsonObject) top = gsched_json_parse (text, "gsched-machine", VERSION, error);
  g_autoptr (GschedMachineModel) model = gsched_machine_model_new ();

  if (top == NULL)
    return NULL;
  if (!read_machine (model, top, error))
    return NULL;
  return g_steal_pointer (&model);
}

/* Every digit is kept, so that the file gives the same plans as the machine. 0 is the default. */
static void
write_exactly (GschedJsonWriter *writer, const char *key, double amount)
{
  if (amount != 0)
    gsched_json_put_value (writer, key, &GSCHED_VALUE_OF (gsched_number_from_double (amount)), FALSE);
}

/* A limit above G_MAXINT64 is as good as none, which is the default. */
static void
write_limit (GschedJsonWriter *writer, const char *key, guint64 limit)
{
  if (limit <= G_MAXINT64)
    gsched_json_put_count (writer, key, limit);
}

static void
write_features (GschedJsonWriter *writer, guint64 features, guint64 atomics)
{
  if (complete_atomics (atomics & FIRST_ATOMICS) == atomics)
    atomics &= FIRST_ATOMICS;

  gsched_json_open (writer, "features", '[');
  for (guint feature = 0; feature < GSCHED_N_FEATURES; feature++)
    if (features & GSCHED_BIT (feature))
      gsched_json_put_string (writer, NULL, gsched_feature_name (feature));
  for (guint bit = 0; bit < GSCHED_N_ATOMIC_BITS; bit++)
    if (atomics & GSCHED_BIT (bit))
      gsched_json_put_string (writer, NULL, gsched_atomic_name (bit));
  gsched_json_close (writer, ']');
}

static void
write_formats (GschedJsonWriter *writer, const GschedLimits *limits)
{
  gsched_json_open (writer, "formats", '{');
  for (guint use = 0; use < GSCHED_N_FORMAT_USES; use++)
    {
      if (limits->formats[use] == G_MAXUINT64)
        continue;
      gsched_json_open (writer, format_uses[use], '[');
      for (guint format = 0; format < GSCHED_N_FORMATS; format++)
        if (limits->formats[use] & GSCHED_FORMAT_BIT (format))
          gsched_json_put_string (writer, NULL, gsched_format_get_info (format)->name);
      gsched_json_close (writer, ']');
    }
  gsched_json_close (writer, '}');
}

static void
write_matrix (GschedJsonWriter *writer, const GschedMatrixShape *shape)
{
  gsched_json_open (writer, "matrix", '{');
  gsched_json_put_count (writer, "rows", shape->rows);
  gsched_json_put_count (writer, "columns", shape->columns);
  gsched_json_put_count (writer, "depth", shape->depth);
  gsched_json_put_count (writer, "subgroup_size", shape->subgroup_size);
  gsched_json_close (writer, '}');
}

static gboolean
can_do_everything_with_images (const GschedLimits *limits)
{
  for (guint use = 0; use < GSCHED_N_FORMAT_USES; use++)
    if (limits->formats[use] != G_MAXUINT64)
      return FALSE;
  return (limits->features & IMAGE_FEATURES) == IMAGE_FEATURES;
}

static void
write_limits (GschedJsonWriter *writer, GschedLimits *limits)
{
  gboolean mentions_images = !can_do_everything_with_images (limits);
  gboolean has_every_feature = limits->features == G_MAXUINT64;

  for (guint i = 0; i < GSCHED_N_LIMITS; i++)
    {
      const guint64 *limit = gsched_limit_at (limits, i);
      gboolean is_default_minimum = limit == &limits->min_subgroup_size && *limit == 1;

      if (!is_default_minimum)
        write_limit (writer, gsched_limit_name (i), *limit);
    }
  if (!has_every_feature)
    write_features (writer, mentions_images ? limits->features : limits->features & ~IMAGE_FEATURES, limits->atomics);
  if (mentions_images)
    write_formats (writer, limits);
  if (limits->n_cores != 0)
    gsched_json_put_count (writer, "cores", limits->n_cores);
  if (limits->matrix.rows != 0)
    write_matrix (writer, &limits->matrix);
}

static void
write_device (GschedJsonWriter *writer, const GschedMachineModel *model, guint index)
{
  GschedDeviceModel device = model->devices[index];

  gsched_json_open (writer, NULL, '{');
  gsched_json_put_string (writer, "id", model->ids[index]);
  gsched_json_put_string (writer, "kind", kinds[device.kind]);
  if (model->names[index] != NULL)
    gsched_json_put_string (writer, "name", model->names[index]);
  if (!device.usable)
    gsched_json_put_boolean (writer, "usable", FALSE);
  if (device.software)
    gsched_json_put_boolean (writer, "software", TRUE);
  if (device.sharing != GSCHED_SHARING_LINKED)
    gsched_json_put_string (writer, "sharing", sharings[device.sharing]);
  write_limit (writer, "memory_bytes", device.memory_bytes);
  if (device.coherence_bytes > 1)
    gsched_json_put_count (writer, "coherence_bytes", device.coherence_bytes);
  for (gsize i = 0; i < G_N_ELEMENTS (speeds); i++)
    write_exactly (writer, speeds[i].key, G_STRUCT_MEMBER (double, &device, speeds[i].offset));
  write_limits (writer, &device.limits);
  gsched_json_close (writer, '}');
}

static void
write_link (GschedJsonWriter *writer, const GschedMachineModel *model, guint from, guint to)
{
  const GschedLink *link = &model->links[from][to];

  if (link->latency_us == 0 && link->bytes_per_us == 0)
    return;
  gsched_json_open (writer, NULL, '{');
  gsched_json_put_string (writer, "from", model->ids[from]);
  gsched_json_put_string (writer, "to", model->ids[to]);
  write_exactly (writer, "bytes_per_us", link->bytes_per_us);
  write_exactly (writer, "latency_us", link->latency_us);
  gsched_json_close (writer, '}');
}

char *
gsched_machine_file_write (const GschedMachineModel *model)
{
  GschedJsonWriter writer = { 0 };

  gsched_json_open (&writer, NULL, '{');
  gsched_json_put_count (&writer, "gsched-machine", VERSION);
  gsched_json_open (&writer, "devices", '[');
  for (guint device = 0; device < model->n_devices; device++)
    write_device (&writer, model, device);
  gsched_json_close (&writer, ']');

  gsched_json_open (&writer, "links", '[');
  for (guint from = 0; from < model->n_devices; from++)
    for (guint to = 0; to < model->n_devices; to++)
      write_link (&writer, model, from, to);
  gsched_json_close (&writer, ']');
  gsched_json_close (&writer, '}');
  return gsched_json_finish (&writer);
}
