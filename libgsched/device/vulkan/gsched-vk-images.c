/* Makes VkImages and their views, measures them, and allocates the blocks that they lie in.
 *
 * The type alone decides how an image is made, so one image serves every kernel that it suits.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

#define CUBE_FACES 6
/* Past this many types, the sizes that were measured are forgotten. Measuring one takes a few microseconds. */
#define MAX_MEASURED_TYPES 4096

typedef struct
{
  GschedImageType type;
  GschedImageMemory memory;
} Measurement;

/* What vkCreateImage takes. @info points into the struct. */
typedef struct
{
  VkImageCreateInfo info;
  VkImageFormatListCreateInfo list;
  VkFormat formats[3];
} Description;

static gboolean
can_be_cube (const GschedImageType *type, const GschedLimits *limits)
{
  gboolean is_square = type->dimensions == 2 && type->width == type->height;

  return is_square && type->layers % CUBE_FACES == 0 && type->width <= limits->max_image_cube;
}

static void
describe (Description *description, const GschedVkAdapter *adapter, const GschedImageType *type)
{
  VkImageCreateInfo *info = &description->info;
  VkImageFormatListCreateInfo *list = &description->list;
  gboolean has_kernel = gsched_vk_is_converted_by_kernel (type);
  gboolean is_storable = gsched_vk_format_allows (adapter, type->format, GSCHED_FORMAT_USE_STORAGE);

  *description = (Description){
    .info = {
      .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      .imageType = VK_IMAGE_TYPE_1D + type->dimensions - 1,
      .format = gsched_vk_format (type->format),
      .extent = { type->width, type->height, type->depth },
      .mipLevels = 1,
      .arrayLayers = type->layers,
      .samples = VK_SAMPLE_COUNT_1_BIT,
      .tiling = VK_IMAGE_TILING_OPTIMAL,
      .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
    },
    .list = {
      .sType = VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO,
      .viewFormatCount = 1,
      .pViewFormats = description->formats,
    },
    .formats = { gsched_vk_format (type->format) },
  };
  if (gsched_vk_format_allows (adapter, type->format, GSCHED_FORMAT_USE_SAMPLED))
    info->usage |= VK_IMAGE_USAGE_SAMPLED_BIT;
  if (is_storable || has_kernel)
    info->usage |= VK_IMAGE_USAGE_STORAGE_BIT;
  if (can_be_cube (type, &adapter->adapter.limits))
    info->flags |= VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;

  /* Views may have other formats: sRGB, and the integers through which a kernel converts it. Listing them lets
   * a driver go on compressing the image. */
  if (gsched_vk_format_allows (adapter, type->format, GSCHED_FORMAT_USE_SRGB))
    description->formats[list->viewFormatCount++] = gsched_vk_srgb_format (type->format);
  if (has_kernel && gsched_vk_get_bits_format (type->format) != type->format)
    description->formats[list->viewFormatCount++] = gsched_vk_format (gsched_vk_get_bits_format (type->format));
  if (list->viewFormatCount == 1)
    return;
  info->pNext = list;
  info->flags |= VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
  if (has_kernel && !is_storable)
    info->flags |= VK_IMAGE_CREATE_EXTENDED_USAGE_BIT;
}

/* Making an image that the driver does not offer is undefined. */
static gboolean
check_offered (GschedVkDevice *device, const GschedImageType *type, const VkImageCreateInfo *info, GError **error)
{
  const GschedVkAdapter *adapter = device->adapter;
  VkImageFormatProperties most = { 0 };
  VkResult result = adapter->vulkan->GetPhysicalDeviceImageFormatProperties (
      adapter->handle, info->format, info->imageType, info->tiling, info->usage, info->flags, &most);
  guint64 bytes =
      (guint64) gsched_format_get_texel_bytes (type->format) * type->width * type->height * type->depth * type->layers;
  gboolean has_use = (info->usage & (VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT)) != 0;
  gboolean fits =
      gsched_image_type_check_size (type, FALSE, &adapter->adapter.limits, NULL) && bytes <= most.maxResourceSize;
  g_autofree char *name = NULL;

  if (result == VK_SUCCESS && has_use && fits)
    return TRUE;

  name = gsched_image_type_to_string (type);
  if (result == VK_ERROR_FORMAT_NOT_SUPPORTED || !has_use)
    return gsched_fail (error, UNSUPPORTED, "The device has no image of the format and dimensions of %s", name);
  if (result == VK_SUCCESS)
    return gsched_fail (error, UNSUPPORTED, "The image %s is larger than the device allows", name);
  return gsched_vk_check (result, "vkGetPhysicalDeviceImageFormatProperties", error);
}

gboolean
gsched_vk_create_image (GschedVkDevice *device, const GschedImageType *type, VkImage *image, GError **error)
{
  Description description;

  gsched_assert (gsched_image_type_get_linear_bytes (type) > 0);

  describe (&description, device->adapter, type);
  if (!check_offered (device, type, &description.info, error))
    return FALSE;
  return GSCHED_VK_CALL (device, error, CreateImage, device->handle, &description.info, NULL, image);
}

/* Vulkan 1.2 tells what an image needs only once it exists. */
static gboolean
query_needs (GschedVkDevice *device, const GschedImageType *type, VkMemoryRequirements *needs, GError **error)
{
  VkImage image;

  if (!gsched_vk_create_image (device, type, &image, error))
    return FALSE;
  device->GetImageMemoryRequirements (device->handle, image, needs);
  device->DestroyImage (device->handle, image, NULL);
  return TRUE;
}

static guint
hash_type (gconstpointer key)
{
  const GschedImageType *type = key;

  return (((type->width * 8191 + type->height) * 127 + type->depth) * 127 + type->layers) * 127 + type->format;
}

static gboolean
types_equal (gconstpointer a, gconstpointer b)
{
  return gsched_image_type_equal (a, b);
}

static gboolean
recall_measurement (GschedVkImages *images, const GschedImageType *type, GschedImageMemory *memory)
{
  const Measurement *known = NULL;
  GSCHED_LOCKED (&images->lock);

  if (images->measurements != NULL)
    known = g_hash_table_lookup (images->measurements, type);
  if (known != NULL)
    *memory = known->memory;
  return known != NULL;
}

static void
keep_measurement (GschedVkImages *images, const Measurement *measurement)
{
  GSCHED_LOCKED (&images->lock);

  if (images->measurements == NULL)
    images->measurements = g_hash_table_new_full (hash_type, types_equal, g_free, NULL);
  if (g_hash_table_size (images->measurements) >= MAX_MEASURED_TYPES)
    g_hash_table_remove_all (images->measurements);
  g_hash_table_add (images->measurements, g_memdup2 (measurement, sizeof *measurement));
}

gboolean
gsched_vk_measure_image (GschedBackend *backend, const GschedImageType *type, GschedImageMemory *memory, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) backend;
  VkMemoryRequirements needs;

  if (recall_measurement (&device->images, type, memory))
    return TRUE;
  if (!query_needs (device, type, &needs, error))
    return FALSE;

  *memory = (GschedImageMemory){ .bytes = needs.size, .alignment = needs.alignment };
  keep_measurement (&device->images, &(Measurement){ .type = *type, .memory = *memory });
  return TRUE;
}

/* Vulkan gives all images of colour formats the same memory types, so any one tells them. */
static gboolean
choose_memory_type (GschedVkDevice *device, guint64 size, guint32 *memory_type, GError **error)
{
  static const GschedImageType any = {
    .width = 1, .height = 1, .depth = 1, .layers = 1, .dimensions = 2, .format = GSCHED_FORMAT_RGBA8UI
  };
  VkMemoryRequirements needs;

  if (!query_needs (device, &any, &needs, error))
    return FALSE;
  needs.size = size;
  *memory_type = gsched_vk_choose_memory_type_with_room (device, GSCHED_VK_MEMORY_PRIVATE, &needs);
  if (*memory_type == GSCHED_NONE)
    *memory_type = __builtin_ctz (needs.memoryTypeBits);
  return TRUE;
}

GschedBlock *
gsched_vk_allocate_for_images (GschedBackend *backend, guint64 size, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) backend;
  VkMemoryAllocateInfo info = { .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = size };
  GschedVkBlock block = { .block = { .backend = backend, .size = size } };

  if (!gsched_vk_check_not_lost (device, error))
    return NULL;
  if (!choose_memory_type (device, size, &info.memoryTypeIndex, error))
    return NULL;
  if (!gsched_vk_allocate_memory (&block, &info, error))
    return NULL;
  block.block.id = ++backend->n_blocks;
  return g_memdup2 (&block, sizeof block);
}

static VkImageViewType
get_view_type (const GschedImageDeclaration *declaration)
{
  if (declaration->is_cube)
    return declaration->is_layered ? VK_IMAGE_VIEW_TYPE_CUBE_ARRAY : VK_IMAGE_VIEW_TYPE_CUBE;
  if (declaration->dimensions == 1)
    return declaration->is_layered ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : VK_IMAGE_VIEW_TYPE_1D;
  if (declaration->dimensions == 2)
    return declaration->is_layered ? VK_IMAGE_VIEW_TYPE_2D_ARRAY : VK_IMAGE_VIEW_TYPE_2D;
  return VK_IMAGE_VIEW_TYPE_3D;
}

/* A storage image is seen in the format that its shader states, and a texture in its own or as sRGB. */
static GschedVkView
choose_view (const GschedImageType *type, const GschedBinding *binding)
{
  GschedVkView view = {
    .type = get_view_type (&binding->image),
    .format = gsched_vk_format (type->format),
    .usage = VK_IMAGE_USAGE_SAMPLED_BIT,
  };

  if (binding->kind == GSCHED_BINDING_STORAGE_IMAGE)
    {
      view.usage = VK_IMAGE_USAGE_STORAGE_BIT;
      if (binding->image.format != GSCHED_NO_FORMAT)
        view.format = gsched_vk_format (binding->image.format);
    }
  else if (binding->sampler.is_srgb && gsched_vk_srgb_format (type->format) != VK_FORMAT_UNDEFINED)
    view.format = gsched_vk_srgb_format (type->format);
  return view;
}

static gboolean
create_view (GschedVkDevice *device, const GschedVkImage *image, GschedVkView *view, GError **error)
{
  /* A view has only its own usage, since its format may lack the image's others. */
  VkImageViewUsageCreateInfo usage = { .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO, .usage = view->usage };
  VkImageViewCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
    .pNext = &usage,
    .image = image->handle,
    .viewType = view->type,
    .format = view->format,
    .subresourceRange = gsched_vk_image_get_range (image),
  };

  return GSCHED_VK_CALL (device, error, CreateImageView, device->handle, &info, NULL, &view->handle);
}

gboolean
gsched_vk_image_get_view (
    GschedVkDevice *device, GschedVkImage *image, const GschedBinding *binding, VkImageView *handle, GError **error)
{
  GschedVkView wanted = choose_view (&image->type, binding);

  gsched_assert (binding->image.dimensions == image->type.dimensions);

  GSCHED_EACH (view, &image->views)
    if (view->type == wanted.type && view->format == wanted.format && view->usage == wanted.usage)
      {
        *handle = view->handle;
        return TRUE;
      }

  if (!create_view (device, image, &wanted, error))
    return FALSE;
  gsched_vector_push (&image->views, wanted);
  *handle = wanted.handle;
  return TRUE;
}
