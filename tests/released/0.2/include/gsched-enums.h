/* The error domain and the enumerations that all classes share.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include <glib-object.h>

#include "gsched-version.h"

G_BEGIN_DECLS

#define GSCHED_ERROR (gsched_error_quark ())

/**
 * GschedError:
 * @GSCHED_ERROR_INVALID: an argument, a graph or a file is wrong
 * @GSCHED_ERROR_NOT_FOUND: a name is unknown
 * @GSCHED_ERROR_SHADER: a shader does not compile or is not valid
 * @GSCHED_ERROR_UNSUPPORTED: the work is past a limit of the device, or needs a feature that it lacks
 * @GSCHED_ERROR_NO_MEMORY: a pool has no room
 * @GSCHED_ERROR_DEVICE_LOST: the device was reset or removed
 * @GSCHED_ERROR_DRIVER: the driver refused a call
 * @GSCHED_ERROR_VALIDATION: a check that `GSCHED_DEBUG` asks for failed, or its layer is missing
 * @GSCHED_ERROR_DEADLOCK: the wait could never end
 * @GSCHED_ERROR_RELEASED: the object was released, or belongs to the parent of this process
 * @GSCHED_ERROR_FAILED: a kernel, a callback or a manual event failed
 *
 * The causes of failure. Cancellation, time-outs and file errors use `G_IO_ERROR`.
 */
typedef enum
{
  GSCHED_ERROR_INVALID,
  GSCHED_ERROR_NOT_FOUND,
  GSCHED_ERROR_SHADER,
  GSCHED_ERROR_UNSUPPORTED,
  GSCHED_ERROR_NO_MEMORY,
  GSCHED_ERROR_DEVICE_LOST,
  GSCHED_ERROR_DRIVER,
  GSCHED_ERROR_VALIDATION,
  GSCHED_ERROR_DEADLOCK,
  GSCHED_ERROR_RELEASED,
  GSCHED_ERROR_FAILED,
} GschedError;

/**
 * GschedAccess:
 * @GSCHED_ACCESS_NONE: the bytes are not touched
 * @GSCHED_ACCESS_READ: the bytes are read
 * @GSCHED_ACCESS_WRITE: the bytes may be written; those that are not keep their values
 * @GSCHED_ACCESS_READ_WRITE: both
 *
 * What work does to one of its arguments.
 */
typedef enum /*< flags >*/
{
  GSCHED_ACCESS_NONE = 0,
  GSCHED_ACCESS_READ = 1 << 0,
  GSCHED_ACCESS_WRITE = 1 << 1,
  GSCHED_ACCESS_READ_WRITE = GSCHED_ACCESS_READ | GSCHED_ACCESS_WRITE,
} GschedAccess;

/**
 * GschedRole:
 * @GSCHED_ROLE_TEMPORARY: lives in the plan's arena, and cannot be read after the run
 * @GSCHED_ROLE_INPUT: a buffer that the caller binds; a node that writes it updates it in place
 * @GSCHED_ROLE_OUTPUT: kept after the run
 * @GSCHED_ROLE_CONSTANT: read-only data that belongs to the graph
 *
 * Where a tensor's bytes come from and how long they last.
 */
typedef enum
{
  GSCHED_ROLE_TEMPORARY,
  GSCHED_ROLE_INPUT,
  GSCHED_ROLE_OUTPUT,
  GSCHED_ROLE_CONSTANT,
} GschedRole;

/**
 * GschedArgKind:
 * @GSCHED_ARG_KIND_NONE: there is no such argument
 * @GSCHED_ARG_KIND_STORAGE: a storage buffer, or the memory of a C function
 * @GSCHED_ARG_KIND_UNIFORM: a uniform buffer
 * @GSCHED_ARG_KIND_IMAGE: a storage image, such as an `image2D`. Since: 0.2
 * @GSCHED_ARG_KIND_TEXTURE: an image that is read with a separate sampler, such as a `texture2D`. Since: 0.2
 * @GSCHED_ARG_KIND_COMBINED_SAMPLER: a texture with its sampler, such as a `sampler2D`. Since: 0.2
 *
 * What a kernel's argument is bound as.
 */
typedef enum
{
  GSCHED_ARG_KIND_NONE,
  GSCHED_ARG_KIND_STORAGE,
  GSCHED_ARG_KIND_UNIFORM,
  GSCHED_ARG_KIND_IMAGE,
  GSCHED_ARG_KIND_TEXTURE,
  GSCHED_ARG_KIND_COMBINED_SAMPLER,
} GschedArgKind;

/**
 * GschedDeviceKind:
 * @GSCHED_DEVICE_KIND_CPU: the host's cores, which run C kernels and callbacks
 * @GSCHED_DEVICE_KIND_GPU: a Vulkan device, which runs shaders
 *
 * What a device can run.
 */
typedef enum
{
  GSCHED_DEVICE_KIND_CPU,
  GSCHED_DEVICE_KIND_GPU,
} GschedDeviceKind;

/**
 * GschedMemoryKind:
 * @GSCHED_MEMORY_KIND_HOST: ordinary memory of the process
 * @GSCHED_MEMORY_KIND_DEVICE: a GPU's own memory
 * @GSCHED_MEMORY_KIND_STAGING: host memory that one GPU can copy to and from
 * @GSCHED_MEMORY_KIND_FILE: the read-only contents of files
 *
 * What a pool holds.
 */
typedef enum
{
  GSCHED_MEMORY_KIND_HOST,
  GSCHED_MEMORY_KIND_DEVICE,
  GSCHED_MEMORY_KIND_STAGING,
  GSCHED_MEMORY_KIND_FILE,
} GschedMemoryKind;

/**
 * GschedEventState:
 * @GSCHED_EVENT_STATE_PENDING: the work has not ended
 * @GSCHED_EVENT_STATE_SUCCEEDED: the work has ended well
 * @GSCHED_EVENT_STATE_FAILED: the work failed or was cancelled
 *
 * The state of an event. It changes once.
 */
typedef enum
{
  GSCHED_EVENT_STATE_PENDING,
  GSCHED_EVENT_STATE_SUCCEEDED,
  GSCHED_EVENT_STATE_FAILED,
} GschedEventState;

/**
 * GschedPriority:
 * @GSCHED_PRIORITY_LOW: background work
 * @GSCHED_PRIORITY_NORMAL: the default
 * @GSCHED_PRIORITY_HIGH: work that someone is looking at
 *
 * Which ready work goes first. No priority starves another.
 */
typedef enum
{
  GSCHED_PRIORITY_LOW = -1,
  GSCHED_PRIORITY_NORMAL = 0,
  GSCHED_PRIORITY_HIGH = 1,
} GschedPriority;

/**
 * GschedEffort:
 * @GSCHED_EFFORT_DEFAULT: a search of some milliseconds for a small graph
 * @GSCHED_EFFORT_MAX: a search of up to a minute
 *
 * How long the planner looks for a shorter schedule and a smaller arena. Both are bounded by a
 * count of steps, so the same graph and machine always give the same plan.
 */
typedef enum
{
  GSCHED_EFFORT_DEFAULT,
  GSCHED_EFFORT_MAX,
} GschedEffort;

/**
 * GschedPrecision:
 * @GSCHED_PRECISION_EXACT: operators compute in their tensors' types
 * @GSCHED_PRECISION_HALF: `f32` operators on a GPU may store and multiply in `f16`
 *
 * How many digits a plan's operators may give up for speed and memory.
 *
 * Since: 0.2
 */
typedef enum
{
  GSCHED_PRECISION_EXACT,
  GSCHED_PRECISION_HALF,
} GschedPrecision;

/**
 * GschedInterop:
 * @GSCHED_INTEROP_NONE: none of these
 * @GSCHED_INTEROP_IMPORT_DMA_BUF: it uses dma-bufs in place
 * @GSCHED_INTEROP_EXPORT_DMA_BUF: its own memory can be a dma-buf
 * @GSCHED_INTEROP_IMPORT_HOST_POINTER: it uses the host's memory in place
 * @GSCHED_INTEROP_EXPORT_SYNC_FILE: it makes fences for work that has not ended
 *
 * What a GPU's driver can share with the rest of the system.
 */
typedef enum /*< flags >*/
{
  GSCHED_INTEROP_NONE = 0,
  GSCHED_INTEROP_IMPORT_DMA_BUF = 1 << 0,
  GSCHED_INTEROP_EXPORT_DMA_BUF = 1 << 1,
  GSCHED_INTEROP_IMPORT_HOST_POINTER = 1 << 2,
  GSCHED_INTEROP_EXPORT_SYNC_FILE = 1 << 3,
} GschedInterop;

/**
 * GschedImportPath:
 * @GSCHED_IMPORT_PATH_NONE: the buffer is of gsched's own memory
 * @GSCHED_IMPORT_PATH_MAPPING: the CPU uses it in place
 * @GSCHED_IMPORT_PATH_DMA_BUF: the GPU uses it in place, as a dma-buf
 * @GSCHED_IMPORT_PATH_HOST_POINTER: the GPU uses it in place, by its address on the host
 * @GSCHED_IMPORT_PATH_COPY: it is copied to the device, and back if it is written
 *
 * How a device reaches a buffer of shared memory.
 */
typedef enum
{
  GSCHED_IMPORT_PATH_NONE,
  GSCHED_IMPORT_PATH_MAPPING,
  GSCHED_IMPORT_PATH_DMA_BUF,
  GSCHED_IMPORT_PATH_HOST_POINTER,
  GSCHED_IMPORT_PATH_COPY,
} GschedImportPath;

/**
 * GschedSyncobjSupport:
 * @GSCHED_SYNCOBJ_SUPPORT_UNKNOWN: the device was asleep, or cannot be opened
 * @GSCHED_SYNCOBJ_SUPPORT_NONE: no syncobjs
 * @GSCHED_SYNCOBJ_SUPPORT_BINARY: only binary ones
 * @GSCHED_SYNCOBJ_SUPPORT_TIMELINE: timelines too
 *
 * Which DRM syncobjs a kernel driver has.
 */
typedef enum
{
  GSCHED_SYNCOBJ_SUPPORT_UNKNOWN,
  GSCHED_SYNCOBJ_SUPPORT_NONE,
  GSCHED_SYNCOBJ_SUPPORT_BINARY,
  GSCHED_SYNCOBJ_SUPPORT_TIMELINE,
} GschedSyncobjSupport;

/**
 * GschedPowerState:
 * @GSCHED_POWER_STATE_UNKNOWN: the kernel does not manage its power at run time
 * @GSCHED_POWER_STATE_ACTIVE: it is awake
 * @GSCHED_POWER_STATE_SUSPENDED: it is asleep, and using it wakes it
 *
 * A device's state of run-time power management.
 */
typedef enum
{
  GSCHED_POWER_STATE_UNKNOWN,
  GSCHED_POWER_STATE_ACTIVE,
  GSCHED_POWER_STATE_SUSPENDED,
} GschedPowerState;

/**
 * GschedDebugFlags:
 * @GSCHED_DEBUG_NONE: no flag
 * @GSCHED_DEBUG_VALIDATE: verify plans, and run under the Khronos layer with synchronization validation
 * @GSCHED_DEBUG_TWIN: open each Vulkan device twice, with separate memory
 * @GSCHED_DEBUG_DISCRETE: treat device memory as not mappable
 * @GSCHED_DEBUG_POISON: fill fresh and reused memory with a pattern
 * @GSCHED_DEBUG_SERIAL: run one node at a time, with no reuse of memory and no fusion
 * @GSCHED_DEBUG_UNFUSED: give each standard operator kernels of its own
 * @GSCHED_DEBUG_PRINTF: log what shaders print with `debugPrintfEXT`, through the Khronos layer. Since: 0.2
 * @GSCHED_DEBUG_BOUNDS: fail work whose shader goes outside a buffer, through the Khronos layer. Since: 0.2
 * @GSCHED_DEBUG_NAN: fail work at the first node that writes a NaN or an infinity. Since: 0.2
 *
 * The flags of the `GSCHED_DEBUG` environment variable.
 */
typedef enum /*< flags >*/
{
  GSCHED_DEBUG_NONE = 0,
  GSCHED_DEBUG_VALIDATE = 1 << 0,
  GSCHED_DEBUG_TWIN = 1 << 1,
  GSCHED_DEBUG_DISCRETE = 1 << 2,
  GSCHED_DEBUG_POISON = 1 << 3,
  GSCHED_DEBUG_SERIAL = 1 << 4,
  GSCHED_DEBUG_UNFUSED = 1 << 5,
  GSCHED_DEBUG_PRINTF = 1 << 6,
  GSCHED_DEBUG_BOUNDS = 1 << 7,
  GSCHED_DEBUG_NAN = 1 << 8,
} GschedDebugFlags;

GSCHED_AVAILABLE_IN_ALL
GQuark gsched_error_quark (void);

/**
 * GschedWrapFlags:
 * @GSCHED_WRAP_NONE: the memory may be written, and is released on the context's thread
 * @GSCHED_WRAP_READ_ONLY: work that would write the memory is refused
 * @GSCHED_WRAP_RELEASE_ON_ANY_THREAD: the memory is released at once, by the thread that ends its last use. That may be
 *   one of gsched's own, or the caller's within any call. The function must be quick, and must not wait for work
 * @GSCHED_WRAP_VOLATILE: the owner changes the memory without mapping the buffer. As with a memfd, each piece of work
 *   sees the bytes as they are when it starts, so a GPU that cannot use them in place copies them for each use
 *
 * How a buffer treats the memory that it wraps.
 *
 * Since: 0.2
 */
typedef enum /*< flags >*/
{
  GSCHED_WRAP_NONE = 0,
  GSCHED_WRAP_READ_ONLY = 1 << 0,
  GSCHED_WRAP_RELEASE_ON_ANY_THREAD = 1 << 1,
  GSCHED_WRAP_VOLATILE = 1 << 2,
} GschedWrapFlags;

/**
 * GschedSamplerFilter:
 * @GSCHED_SAMPLER_FILTER_LINEAR: blends the nearest texels. Integer images are never blended
 * @GSCHED_SAMPLER_FILTER_NEAREST: takes the nearest texel
 *
 * What a sampler gives between the centres of texels.
 *
 * Since: 0.2
 */
typedef enum
{
  GSCHED_SAMPLER_FILTER_LINEAR,
  GSCHED_SAMPLER_FILTER_NEAREST,
} GschedSamplerFilter;

/**
 * GschedSamplerAddress:
 * @GSCHED_SAMPLER_ADDRESS_CLAMP: the texel at the edge
 * @GSCHED_SAMPLER_ADDRESS_REPEAT: the image again
 * @GSCHED_SAMPLER_ADDRESS_MIRROR: the image again, mirrored
 * @GSCHED_SAMPLER_ADDRESS_BORDER: transparent black
 *
 * What a sampler gives outside the image.
 *
 * Since: 0.2
 */
typedef enum
{
  GSCHED_SAMPLER_ADDRESS_CLAMP,
  GSCHED_SAMPLER_ADDRESS_REPEAT,
  GSCHED_SAMPLER_ADDRESS_MIRROR,
  GSCHED_SAMPLER_ADDRESS_BORDER,
} GschedSamplerAddress;

/**
 * GschedSamplerCoordinates:
 * @GSCHED_SAMPLER_COORDINATES_NORMALIZED: the image goes from 0 to 1
 * @GSCHED_SAMPLER_COORDINATES_PIXELS: it goes from 0 to its size in texels
 *
 * The unit of the coordinates that a shader gives a sampler.
 *
 * Since: 0.2
 */
typedef enum
{
  GSCHED_SAMPLER_COORDINATES_NORMALIZED,
  GSCHED_SAMPLER_COORDINATES_PIXELS,
} GschedSamplerCoordinates;

/**
 * GschedModelLayout:
 * @GSCHED_MODEL_LAYOUT_AUTO: first, unless only the last axis has a length from 1 to 4
 * @GSCHED_MODEL_LAYOUT_CHANNELS_FIRST: [batch, channels, h, w], as PyTorch has it
 * @GSCHED_MODEL_LAYOUT_CHANNELS_LAST: [batch, h, w, channels], as TensorFlow has it
 *
 * Where the pictures of a filter's model have their channels. The batch may be left out.
 *
 * Since: 0.2
 */
typedef enum
{
  GSCHED_MODEL_LAYOUT_AUTO,
  GSCHED_MODEL_LAYOUT_CHANNELS_FIRST,
  GSCHED_MODEL_LAYOUT_CHANNELS_LAST,
} GschedModelLayout;

G_END_DECLS
