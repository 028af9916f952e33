/* What a device can do: its optional features, and its limits on sizes and counts.
 *
 * The Vulkan backend or a machine file fills a GschedLimits, and shaders and plans are checked against it. It is plain
 * data that needs no Vulkan header, so that the planner works for machines that are not there.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-atomics.h"
#include "base/gsched-image.h"

/* No driver may ask more alignment of a storage or a uniform buffer than this. */
#define GSCHED_MAX_BUFFER_ALIGNMENT 256

/* The features that a shader may need beside atomics, as X (constant, name in messages and machine files). */
#define GSCHED_FOR_EACH_FEATURE(X)                                                                                     \
  X (INT8, "shaderInt8")                                                                                               \
  X (INT16, "shaderInt16")                                                                                             \
  X (INT64, "shaderInt64")                                                                                             \
  X (FLOAT16, "shaderFloat16")                                                                                         \
  X (FLOAT64, "shaderFloat64")                                                                                         \
  X (STORAGE8, "storageBuffer8BitAccess")                                                                              \
  X (UNIFORM8, "uniformAndStorageBuffer8BitAccess")                                                                    \
  X (PUSH8, "storagePushConstant8")                                                                                    \
  X (STORAGE16, "storageBuffer16BitAccess")                                                                            \
  X (UNIFORM16, "uniformAndStorageBuffer16BitAccess")                                                                  \
  X (PUSH16, "storagePushConstant16")                                                                                  \
  X (SUBGROUP_BASIC, "subgroupBasic")                                                                                  \
  X (SUBGROUP_VOTE, "subgroupVote")                                                                                    \
  X (SUBGROUP_ARITHMETIC, "subgroupArithmetic")                                                                        \
  X (SUBGROUP_BALLOT, "subgroupBallot")                                                                                \
  X (SUBGROUP_SHUFFLE, "subgroupShuffle")                                                                              \
  X (SUBGROUP_SHUFFLE_RELATIVE, "subgroupShuffleRelative")                                                             \
  X (SUBGROUP_CLUSTERED, "subgroupClustered")                                                                          \
  X (SUBGROUP_QUAD, "subgroupQuad")                                                                                    \
  X (VARIABLE_POINTERS_STORAGE, "variablePointersStorageBuffer")                                                       \
  X (VARIABLE_POINTERS, "variablePointers")                                                                            \
  X (MEMORY_MODEL, "vulkanMemoryModel")                                                                                \
  X (MEMORY_MODEL_DEVICE_SCOPE, "vulkanMemoryModelDeviceScope")                                                        \
  X (SCALAR_LAYOUT, "scalarBlockLayout")                                                                               \
  X (NON_UNIFORM_INDEXING, "shaderStorageBufferArrayNonUniformIndexing")                                               \
  X (FLOAT_CONTROLS, "shaderRoundingModeRTEAndSignedZeroInfNanPreserve")                                               \
  X (VULKAN_1_3, "vulkan1.3")                                                                                          \
  X (IMAGE_READ_WITHOUT_FORMAT, "shaderStorageImageReadWithoutFormat")                                                 \
  X (IMAGE_WRITE_WITHOUT_FORMAT, "shaderStorageImageWriteWithoutFormat")                                               \
  X (IMAGE_EXTENDED_FORMATS, "shaderStorageImageExtendedFormats")                                                      \
  X (IMAGE_CUBE_ARRAY, "imageCubeArray")                                                                               \
  X (IMAGE_GATHER_EXTENDED, "shaderImageGatherExtended")                                                               \
  X (IMAGE_ATOMIC_INT64, "shaderImageInt64Atomics")                                                                    \
  X (IMAGE_ATOMIC_FLOAT32, "shaderImageFloat32Atomics")                                                                \
  X (IMAGE_ATOMIC_FLOAT32_ADD, "shaderImageFloat32AtomicAdd")                                                          \
  X (IMAGE_ATOMIC_FLOAT32_MIN_MAX, "shaderImageFloat32AtomicMinMax")                                                   \
  X (TEXTURE_DYNAMIC_INDEXING, "shaderSampledImageArrayDynamicIndexing")                                               \
  X (IMAGE_DYNAMIC_INDEXING, "shaderStorageImageArrayDynamicIndexing")                                                 \
  X (TEXTURE_NON_UNIFORM_INDEXING, "shaderSampledImageArrayNonUniformIndexing")                                        \
  X (IMAGE_NON_UNIFORM_INDEXING, "shaderStorageImageArrayNonUniformIndexing")                                          \
  X (BUFFER_ADDRESS, "bufferDeviceAddress")                                                                            \
  X (SUBGROUP_SIZE_CONTROL, "subgroupSizeControl")                                                                     \
  X (UNIFORM_NON_UNIFORM_INDEXING, "shaderUniformBufferArrayNonUniformIndexing")                                       \
  X (MIN_LOD, "shaderResourceMinLod")                                                                                  \
  X (SUBGROUP_CLOCK, "shaderSubgroupClock")                                                                            \
  X (DEVICE_CLOCK, "shaderDeviceClock")                                                                                \
  X (DERIVATIVE_QUADS, "computeDerivativeGroupQuads")                                                                  \
  X (DERIVATIVE_LINEAR, "computeDerivativeGroupLinear")                                                                \
  X (COOPERATIVE_MATRIX, "VK_NV_cooperative_matrix")                                                                   \
  X (ARB_BALLOT, "VK_EXT_shader_subgroup_ballot")                                                                      \
  X (ARB_VOTE, "VK_EXT_shader_subgroup_vote")                                                                          \
  X (SUBGROUP_PARTITIONED, "VK_NV_shader_subgroup_partitioned")                                                        \
  X (UNIFORM_CONTROL_FLOW, "shaderSubgroupUniformControlFlow")                                                         \
  X (MAXIMAL_RECONVERGENCE, "shaderMaximalReconvergence")                                                              \
  X (AMD_BALLOT, "VK_AMD_shader_ballot")                                                                               \
  X (AMD_GCN, "VK_AMD_gcn_shader")                                                                                     \
  X (AMD_TRINARY_MIN_MAX, "VK_AMD_shader_trinary_minmax")

typedef enum
{
#define GSCHED_FEATURE_CONSTANT(constant, name) GSCHED_FEATURE_##constant,
  GSCHED_FOR_EACH_FEATURE (GSCHED_FEATURE_CONSTANT)
#undef GSCHED_FEATURE_CONSTANT
      GSCHED_N_FEATURES
} GschedFeature;

/* A set of features is a guint64 with one bit for each. */
G_STATIC_ASSERT (GSCHED_N_FEATURES <= 64);
#define GSCHED_FEATURE_BIT(constant) ((guint64) 1 << GSCHED_FEATURE_##constant)

/* What a queue of a device is for: kernels, copies to the device, or copies from it. */
typedef enum
{
  GSCHED_QUEUE_COMPUTE,
  GSCHED_QUEUE_UPLOAD,
  GSCHED_QUEUE_DOWNLOAD,
  GSCHED_N_QUEUE_KINDS
} GschedQueueKind;

/* What a device may be able to do with images of a format. */
typedef enum
{
  GSCHED_FORMAT_USE_SAMPLED,
  GSCHED_FORMAT_USE_FILTERED,
  GSCHED_FORMAT_USE_SRGB,
  GSCHED_FORMAT_USE_STORAGE,
  GSCHED_FORMAT_USE_ATOMIC,
  GSCHED_N_FORMAT_USES
} GschedFormatUse;

/* The cooperative matrices (VK_KHR_cooperative_matrix) in which a subgroup multiplies f16 and sums in f32: one of @rows
 * × @depth by one of @depth × @columns. Each number is a power of two, and all are 0 where there are none. */
typedef struct
{
  guint64 rows;
  guint64 columns;
  guint64 depth;
  guint64 subgroup_size;
} GschedMatrixShape;

/* Whether generated shaders can use it. A line of a matrix is loaded in pieces of 8 elements. */
static inline gboolean
gsched_matrix_shape_is_valid (const GschedMatrixShape *shape)
{
  const guint64 all = shape->rows * shape->columns * shape->depth * shape->subgroup_size;

  if (MIN (MIN (shape->rows, shape->columns), shape->depth) < 8 || shape->subgroup_size == 0)
    return FALSE;
  if (MAX (MAX (shape->rows, shape->columns), MAX (shape->depth, shape->subgroup_size)) > 128)
    return FALSE;
  return (all & (all - 1)) == 0;
}

static inline gboolean
gsched_matrix_shape_equal (const GschedMatrixShape *a, const GschedMatrixShape *b)
{
  return memcmp (a, b, sizeof *a) == 0;
}

/* From @alignment on every member is a guint64, so that files and messages can loop over them with gsched_limit_at(). A
 * new one also needs its name in gsched_limit_name(), at the same place in the order. */
typedef struct
{
  guint64 features;                      /* of GSCHED_FEATURE_BIT() */
  guint64 atomics;                       /* see gsched-atomics.h */
  guint64 formats[GSCHED_N_FORMAT_USES]; /* each of GSCHED_FORMAT_BIT() */
  GschedMatrixShape matrix;
  guint64 n_cores;           /* among which workgroups are shared out, or 0 if that is not known */
  guint64 alignment;         /* of a storage buffer's offset */
  guint64 uniform_alignment; /* of a uniform buffer's offset */
  guint64 max_allocation;    /* bytes in one allocation */
  guint64 max_storage_range; /* bytes in one binding */
  guint64 max_uniform_range;
  guint64 max_storage_buffers; /* in one shader */
  guint64 max_uniform_buffers;
  guint64 max_sets; /* descriptor sets */
  guint64 max_push_bytes;
  guint64 max_shared_bytes;
  guint64 max_invocations; /* in one workgroup */
  guint64 max_workgroup_size[3];
  guint64 max_workgroups[3]; /* in one dispatch */
  guint64 max_image_1d;      /* texels along each axis */
  guint64 max_image_2d;
  guint64 max_image_3d;
  guint64 max_image_cube;
  guint64 max_image_layers;
  guint64 max_storage_images; /* in one shader */
  guint64 max_textures;
  guint64 max_samplers;
  guint64 min_subgroup_size; /* that a kernel may ask for */
  guint64 max_subgroup_size;
} GschedLimits;

static inline const char *
gsched_feature_name (GschedFeature feature)
{
#define GSCHED_FEATURE_NAME(constant, name) name,
  static const char *const names[] = { GSCHED_FOR_EACH_FEATURE (GSCHED_FEATURE_NAME) };
#undef GSCHED_FEATURE_NAME

  return names[feature];
}

/* The bit of the feature called @name, or 0 if there is none. */
static inline guint64
gsched_feature_find (const char *name)
{
  for (guint feature = 0; feature < GSCHED_N_FEATURES; feature++)
    if (g_str_equal (gsched_feature_name (feature), name))
      return (guint64) 1 << feature;
  return 0;
}

static inline gboolean
gsched_limits_have_feature (const GschedLimits *limits, const char *name)
{
  return (limits->features & gsched_feature_find (name)) != 0 || (limits->atomics & gsched_atomic_find (name)) != 0;
}

/* The limits are the members from @alignment on, numbered from 0. */
#define GSCHED_N_LIMITS ((sizeof (GschedLimits) - offsetof (GschedLimits, alignment)) / sizeof (guint64))

static inline const char *
gsched_limit_name (guint index)
{
  static const char *const names[GSCHED_N_LIMITS] = {
    "alignment",
    "uniform_alignment",
    "max_allocation",
    "max_storage_range",
    "max_uniform_range",
    "max_storage_buffers",
    "max_uniform_buffers",
    "max_sets",
    "max_push_bytes",
    "max_shared_bytes",
    "max_invocations",
    "max_workgroup_size_x",
    "max_workgroup_size_y",
    "max_workgroup_size_z",
    "max_workgroups_x",
    "max_workgroups_y",
    "max_workgroups_z",
    "max_image_1d",
    "max_image_2d",
    "max_image_3d",
    "max_image_cube",
    "max_image_layers",
    "max_storage_images",
    "max_textures",
    "max_samplers",
    "min_subgroup_size",
    "max_subgroup_size",
  };

  return names[index];
}

static inline guint64 *
gsched_limit_at (GschedLimits *limits, guint index)
{
  return G_STRUCT_MEMBER_P (limits, offsetof (GschedLimits, alignment) + index * sizeof (guint64));
}

/* Describes a device that has every feature and no limit, and needs no alignment. It has no matrices, since no shape
 * suits all. */
static inline void
gsched_limits_init (GschedLimits *limits)
{
  memset (limits, 0xff, sizeof *limits);
  limits->matrix = (GschedMatrixShape){ 0 };
  limits->n_cores = 0;
  limits->alignment = 1;
  limits->uniform_alignment = 1;
  limits->min_subgroup_size = 1;
}
