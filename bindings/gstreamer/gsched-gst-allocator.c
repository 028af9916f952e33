/* Mapping such memory maps its buffer, and so waits for the work that still reads it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gst-allocator.h"

struct _GschedGstAllocator
{
  GstAllocator parent_instance;
  GschedContext *context;
};

/* One that is shared from another has only its GstMemory, whose parent has the rest. */
typedef struct
{
  GstMemory memory;

  /* Each plane of a frame is mapped by itself, and a second mapping of the buffer would wait for the first. */
  GMutex lock; /* guards the rest */
  GschedBuffer *buffer;
  GschedMapping *mapping;
  guint n_maps;
  gboolean was_mapped;
} Memory;

G_DEFINE_FINAL_TYPE (GschedGstAllocator, gsched_gst_allocator, GST_TYPE_ALLOCATOR)

static Memory *
get_root (GstMemory *memory)
{
  return (Memory *) (memory->parent != NULL ? memory->parent : memory);
}

GschedDevice *
gsched_gst_find_gpu (GschedContext *context)
{
  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (context)); i++)
    {
      g_autoptr (GschedDevice) device = g_list_model_get_item (G_LIST_MODEL (context), i);

      if (gsched_device_get_kind (device) == GSCHED_DEVICE_KIND_GPU && gsched_device_get_error (device) == NULL)
        return g_steal_pointer (&device);
    }
  return NULL;
}

/* A buffer that has been on a GPU is mapped in the memory from which that GPU copies. */
static void
move_near_gpu (GschedBuffer *buffer)
{
  g_autoptr (GschedDevice) gpu = gsched_gst_find_gpu (gsched_buffer_get_context (buffer));
  GschedEvent *moved = gpu != NULL ? gsched_buffer_prefetch (buffer, gpu, NULL) : NULL;

  g_clear_object (&moved);
}

static GstMemory *
allocate (GstAllocator *allocator, gsize size, GstAllocationParams *params)
{
  gint64 whole = (gint64) (params->prefix + size + params->padding);
  g_autoptr (GError) error = NULL;
  GschedBuffer *buffer = gsched_buffer_new (GSCHED_GST_ALLOCATOR (allocator)->context, "u8", &whole, 1, &error);
  Memory *self;

  if (buffer == NULL)
    {
      GST_WARNING_OBJECT (allocator, "%s", error->message);
      return NULL;
    }
  move_near_gpu (buffer);

  self = g_new0 (Memory, 1);
  gst_memory_init (&self->memory, params->flags, allocator, NULL, whole, params->align, params->prefix, size);
  g_mutex_init (&self->lock);
  self->buffer = buffer;
  return &self->memory;
}

static GstMemory *
share (GstMemory *memory, gssize offset, gssize size)
{
  GstMemory *root = &get_root (memory)->memory;
  Memory *self = g_new0 (Memory, 1);

  gst_memory_init (&self->memory, GST_MINI_OBJECT_FLAGS (root) | GST_MINI_OBJECT_FLAG_LOCK_READONLY, memory->allocator,
                   root, memory->maxsize, memory->align, memory->offset + offset,
                   size < 0 ? memory->size - offset : (gsize) size);
  g_mutex_init (&self->lock);
  return &self->memory;
}

static void
free_memory (GstAllocator *allocator, GstMemory *memory)
{
  Memory *self = (Memory *) memory;

  g_clear_object (&self->buffer);
  g_mutex_clear (&self->lock);
  g_free (self);
}

/* A failed move to the GPU spoils a new buffer, which a pool would give out for ever. One on the host replaces it. */
static GschedMapping *
map_buffer_locked (Memory *self, GschedAccess access, GError **error)
{
  gint64 size = (gint64) self->memory.maxsize;
  GschedMapping *mapping;
  GschedBuffer *fresh;

  if (self->was_mapped)
    return gsched_buffer_map (self->buffer, access, NULL, error);

  self->was_mapped = TRUE;
  mapping = gsched_buffer_map (self->buffer, access, NULL, NULL);
  if (mapping != NULL)
    return mapping;

  fresh = gsched_buffer_new (gsched_buffer_get_context (self->buffer), "u8", &size, 1, error);
  if (fresh == NULL)
    return NULL;
  g_object_unref (self->buffer);
  self->buffer = fresh;
  return gsched_buffer_map (fresh, access, NULL, error);
}

/* GStreamer lets a later map ask for no more access than the first has. */
static gpointer
map (GstMemory *memory, gsize size, GstMapFlags flags)
{
  Memory *self = get_root (memory);
  GschedAccess access = flags & GST_MAP_WRITE ? GSCHED_ACCESS_READ_WRITE : GSCHED_ACCESS_READ;
  g_autoptr (GError) error = NULL;
  gpointer bytes = NULL;

  g_mutex_lock (&self->lock);
  if (self->mapping == NULL)
    self->mapping = map_buffer_locked (self, access, &error);
  if (self->mapping != NULL)
    {
      bytes = gsched_mapping_get_memory (self->mapping, &size);
      self->n_maps++;
    }
  g_mutex_unlock (&self->lock);

  if (error != NULL)
    GST_WARNING_OBJECT (memory->allocator, "%s", error->message);
  return bytes;
}

static void
unmap (GstMemory *memory)
{
  Memory *self = get_root (memory);

  g_mutex_lock (&self->lock);
  if (--self->n_maps == 0)
    {
      gsched_mapping_unmap (self->mapping);
      g_clear_object (&self->mapping);
    }
  g_mutex_unlock (&self->lock);
}

GschedBuffer *
gsched_gst_memory_dup_buffer (GstMemory *memory, GschedContext *context)
{
  GschedBuffer *buffer = NULL;
  Memory *self;

  if (!GSCHED_GST_IS_ALLOCATOR (memory->allocator) || GSCHED_GST_ALLOCATOR (memory->allocator)->context != context)
    return NULL;

  self = get_root (memory);
  g_mutex_lock (&self->lock);
  if (self->mapping == NULL || !(gsched_mapping_get_access (self->mapping) & GSCHED_ACCESS_WRITE))
    buffer = g_object_ref (self->buffer);
  g_mutex_unlock (&self->lock);
  return buffer;
}

static void
gsched_gst_allocator_finalize (GObject *object)
{
  g_clear_object (&GSCHED_GST_ALLOCATOR (object)->context);
  G_OBJECT_CLASS (gsched_gst_allocator_parent_class)->finalize (object);
}

static void
gsched_gst_allocator_class_init (GschedGstAllocatorClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gsched_gst_allocator_finalize;
  GST_ALLOCATOR_CLASS (klass)->alloc = allocate;
  GST_ALLOCATOR_CLASS (klass)->free = free_memory;
}

static void
gsched_gst_allocator_init (GschedGstAllocator *self)
{
  GstAllocator *allocator = GST_ALLOCATOR (self);

  allocator->mem_type = "GschedMemory";
  allocator->mem_map = map;
  allocator->mem_unmap = unmap;
  allocator->mem_share = share;
}

GstAllocator *
gsched_gst_allocator_new (GschedContext *context)
{
  GschedGstAllocator *self = g_object_new (GSCHED_GST_TYPE_ALLOCATOR, NULL);

  self->context = g_object_ref (context);
  return gst_object_ref_sink (self);
}
