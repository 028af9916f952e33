/* Calls CUDA's driver API, which the runtime's cudaMemcpy(), cudaMallocAsync() and graphs are thin layers over.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "cuda.h"

#include <dlfcn.h>

#include "bench.h"

typedef struct
{
  gpointer function;
  guint grid[3];
  guint block[3];
  guint shared_bytes;
  gpointer *args;
  gpointer *extra;
} KernelNode;

/* clang-format off */
#define FUNCTIONS(X) \
  X (Init, guint) X (DeviceGet, int *, int) X (DeviceGetName, char *, int, int) \
  X (DevicePrimaryCtxRetain, gpointer *, int) X (CtxSetCurrent, gpointer) X (CtxSynchronize, void) \
  X (ModuleLoadData, gpointer *, const char *) X (ModuleGetFunction, gpointer *, gpointer, const char *) \
  X (StreamCreate, gpointer *, guint) X (StreamSynchronize, gpointer) X (MemAlloc_v2, guint64 *, gsize) \
  X (MemsetD8_v2, guint64, guchar, gsize) X (MemcpyHtoD_v2, guint64, gconstpointer, gsize) \
  X (MemcpyDtoH_v2, gpointer, guint64, gsize) X (MemAllocAsync, guint64 *, gsize, gpointer) \
  X (MemFreeAsync, guint64, gpointer) \
  X (LaunchKernel, gpointer, guint, guint, guint, guint, guint, guint, guint, gpointer, gpointer *, gpointer *) \
  X (GraphCreate, gpointer *, guint) X (GraphDestroy, gpointer) X (GraphExecDestroy, gpointer) \
  X (GraphAddKernelNode, gpointer *, gpointer, const gpointer *, gsize, const KernelNode *) \
  X (GraphInstantiateWithFlags, gpointer *, gpointer, guint64) X (GraphLaunch, gpointer, gpointer)
#define DECLARE(name, ...) int (*cu##name) (__VA_ARGS__);
#define LOAD(name, ...) is_whole &= (driver.cu##name = dlsym (library, "cu" #name)) != NULL;
#define CALL(name, ...) check (driver.cu##name (__VA_ARGS__), "cu" #name)

static struct { FUNCTIONS (DECLARE) } driver;

static const char add_one_ptx[] =
  ".version 6.0\n.target sm_50\n.address_size 64\n"
  ".visible .entry add_one (.param .u64 counters, .param .f32 amount) {\n"
  "  .reg .u64 at; .reg .u32 index; .reg .f32 value, step;\n"
  "  ld.param.u64 at, [counters]; cvta.to.global.u64 at, at; ld.param.f32 step, [amount];\n"
  "  mov.u32 index, %tid.x; mad.wide.u32 at, index, 4, at;\n"
  "  ld.global.f32 value, [at]; add.f32 value, value, step; st.global.f32 [at], value;\n"
  "  ret;\n"
  "}\n";
/* clang-format on */

static gpointer add_one;
static gpointer stream;
static guint64 memory;

static void
check (int result, const char *call)
{
  if (result != 0)
    g_error ("%s gave %d", call, result);
}

static void
open_device (int device)
{
  gpointer context, module;

  CALL (DevicePrimaryCtxRetain, &context, device);
  CALL (CtxSetCurrent, context);
  CALL (ModuleLoadData, &module, add_one_ptx);
  CALL (ModuleGetFunction, &add_one, module, "add_one");
  CALL (StreamCreate, &stream, 0);
  CALL (MemAlloc_v2, &memory, CUDA_BYTES);
  cuda_take_count ();
}

gboolean
cuda_open (const char *name)
{
  gpointer library = dlopen ("libcuda.so.1", RTLD_NOW);
  gboolean is_whole = TRUE;
  char found[256];

  if (library == NULL)
    return FALSE;
  FUNCTIONS (LOAD)
  if (!is_whole || driver.cuInit (0) != 0)
    return FALSE;
  for (int index = 0, device; driver.cuDeviceGet (&device, index) == 0; index++)
    {
      CALL (DeviceGetName, found, sizeof found, device);
      if (g_str_equal (found, name))
        {
          open_device (device);
          return TRUE;
        }
    }
  return FALSE;
}

float
cuda_take_count (void)
{
  float count;

  CALL (MemcpyDtoH_v2, &count, memory, sizeof count);
  CALL (MemsetD8_v2, memory, 0, CUDA_BYTES);
  check (driver.cuCtxSynchronize (), "cuCtxSynchronize");
  return count;
}

static guint64
find_counters (const CudaWork *work, guint index)
{
  return memory + (guint64) (index % work->width) * GROUP * sizeof (float);
}

void
cuda_build (gpointer data)
{
  CudaWork *work = data;
  g_autofree gpointer *nodes = g_new (gpointer, work->count);

  CALL (GraphCreate, &work->graph, 0);
  for (guint i = 0; i < work->count; i++)
    {
      KernelNode node = {
        add_one, { 1, 1, 1 }, { GROUP, 1, 1 }, 0, (gpointer[]){ &(guint64){ find_counters (work, i) }, &(float){ 1 } }
      };

      CALL (GraphAddKernelNode, &nodes[i], work->graph, i >= work->width ? &nodes[i - work->width] : NULL,
            i >= work->width, &node);
    }
  CALL (GraphInstantiateWithFlags, &work->executable, work->graph, 0);
}

void
cuda_forget (gpointer data)
{
  CudaWork *work = data;

  if (work->graph == NULL)
    return;
  CALL (GraphExecDestroy, work->executable);
  CALL (GraphDestroy, g_steal_pointer (&work->graph));
}

void
cuda_replay (gpointer work)
{
  CALL (GraphLaunch, ((CudaWork *) work)->executable, stream);
  CALL (StreamSynchronize, stream);
}

void
cuda_build_and_replay (gpointer work)
{
  cuda_build (work);
  cuda_replay (work);
}

void
cuda_launch_each (gpointer data)
{
  const CudaWork *work = data;

  for (guint i = 0; i < work->count; i++)
    CALL (LaunchKernel, add_one, 1, 1, 1, GROUP, 1, 1, 0, stream,
          (gpointer[]){ &(guint64){ find_counters (work, i) }, &(float){ 1 } }, NULL);
  CALL (StreamSynchronize, stream);
}

void
cuda_upload (gpointer copy)
{
  CALL (MemcpyHtoD_v2, memory, ((CudaCopy *) copy)->host, ((CudaCopy *) copy)->size);
  check (driver.cuCtxSynchronize (), "cuCtxSynchronize");
}

void
cuda_download (gpointer copy)
{
  CALL (MemcpyDtoH_v2, ((CudaCopy *) copy)->host, memory, ((CudaCopy *) copy)->size);
}

void
cuda_allocate (gpointer count)
{
  for (guint i = 0; i < *(const guint *) count; i++)
    {
      guint64 block;

      CALL (MemAllocAsync, &block, 1 << 20, stream);
      CALL (MemFreeAsync, block, stream);
    }
}
