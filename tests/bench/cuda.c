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

/* CUgraphNodeParams, with the member of its union that is for a conditional node. */
typedef struct
{
  int node_type;
  int padding[3];
  guint64 handle;
  int condition_type;
  guint n_bodies;
  gpointer *bodies; /* set by the driver */
  gpointer context;
  gint64 more_padding[26];
} ConditionalNode;

G_STATIC_ASSERT (sizeof (gpointer) != 8 || sizeof (ConditionalNode) == 256);

#define NODE_TYPE_CONDITIONAL 13
#define CONDITION_TYPE_WHILE 1
#define CONDITION_STARTS_AS_DEFAULT 1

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
#define LOOP_FUNCTIONS(X) \
  X (GraphConditionalHandleCreate, guint64 *, gpointer, gpointer, guint, guint) \
  X (GraphAddNode_v2, gpointer *, gpointer, const gpointer *, gconstpointer, gsize, ConditionalNode *)
#define DECLARE(name, ...) int (*cu##name) (__VA_ARGS__);
#define LOAD(name, ...) is_whole &= (driver.cu##name = dlsym (library, "cu" #name)) != NULL;
#define CALL(name, ...) check (driver.cu##name (__VA_ARGS__), "cu" #name)
#define TRY(name, ...) succeeds (driver.cu##name (__VA_ARGS__), "cu" #name)

static struct { FUNCTIONS (DECLARE) LOOP_FUNCTIONS (DECLARE) } driver;

static const char add_one_ptx[] =
  ".version 6.0\n.target sm_50\n.address_size 64\n"
  ".visible .entry add_one (.param .u64 counters, .param .f32 amount) {\n"
  "  .reg .u64 at; .reg .u32 index; .reg .f32 value, step;\n"
  "  ld.param.u64 at, [counters]; cvta.to.global.u64 at, at; ld.param.f32 step, [amount];\n"
  "  mov.u32 index, %tid.x; mad.wide.u32 at, index, 4, at;\n"
  "  ld.global.f32 value, [at]; add.f32 value, value, step; st.global.f32 [at], value;\n"
  "  ret;\n"
  "}\n";

static const char add_and_decide_ptx[] =
  ".version 8.0\n.target sm_50\n.address_size 64\n"
  ".extern .func cudaGraphSetConditional (.param .b64 which, .param .b32 truth);\n"
  ".visible .entry add_and_decide (.param .u64 counters, .param .f32 limit, .param .u64 condition) {\n"
  "  .reg .u64 at, handle; .reg .u32 index, flag; .reg .f32 value, bound; .reg .pred is_idle, goes_on;\n"
  "  ld.param.u64 at, [counters]; cvta.to.global.u64 at, at;\n"
  "  mov.u32 index, %tid.x; mad.wide.u32 at, index, 4, at;\n"
  "  ld.global.f32 value, [at]; add.f32 value, value, 0f3F800000; st.global.f32 [at], value;\n"
  "  setp.ne.u32 is_idle, index, 0; @is_idle bra done;\n"
  "  ld.param.f32 bound, [limit]; ld.param.u64 handle, [condition];\n"
  "  setp.lt.f32 goes_on, value, bound; selp.u32 flag, 1, 0, goes_on;\n"
  "  { .param .b64 first; .param .b32 second; st.param.b64 [first], handle; st.param.b32 [second], flag;\n"
  "    call cudaGraphSetConditional, (first, second); }\n"
  "done:\n"
  "  ret;\n"
  "}\n";
/* clang-format on */

static gpointer library;
static gpointer context;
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
  gpointer module;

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
  gboolean is_whole = TRUE;
  char found[256];

  library = dlopen ("libcuda.so.1", RTLD_NOW);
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

static gboolean
succeeds (int result, const char *call)
{
  if (result != 0)
    remark ("  CUDA's WHILE node is left out: %s gave %d", call, result);
  return result == 0;
}

static gboolean
add_body (const CudaWork *work, const ConditionalNode *loop)
{
  KernelNode kernel = { add_one, { 1, 1, 1 }, { GROUP, 1, 1 }, 0, (gpointer[]){ &memory, &(float){ 1 } } };
  gpointer last_args[] = { &memory, &(float){ (float) work->count }, &(guint64){ loop->handle } };
  gpointer module, add_and_decide, nodes[LOOP_BODY];

  if (!TRY (ModuleLoadData, &module, add_and_decide_ptx) ||
      !TRY (ModuleGetFunction, &add_and_decide, module, "add_and_decide"))
    return FALSE;
  for (guint i = 0; i < LOOP_BODY; i++)
    {
      if (i == LOOP_BODY - 1)
        {
          kernel.function = add_and_decide;
          kernel.args = last_args;
        }
      if (!TRY (GraphAddKernelNode, &nodes[i], loop->bodies[0], i > 0 ? &nodes[i - 1] : NULL, i > 0, &kernel))
        return FALSE;
    }
  return TRUE;
}

gboolean
cuda_build_loop (CudaWork *work)
{
  ConditionalNode loop = {
    .node_type = NODE_TYPE_CONDITIONAL, .condition_type = CONDITION_TYPE_WHILE, .n_bodies = 1, .context = context
  };
  gboolean is_whole = TRUE;
  gpointer node;

  LOOP_FUNCTIONS (LOAD)
  if (!is_whole)
    {
      remark ("  CUDA's WHILE node is left out: the driver has no conditional nodes");
      return FALSE;
    }
  cuda_take_count ();
  return TRY (GraphCreate, &work->graph, 0) &&
         TRY (GraphConditionalHandleCreate, &loop.handle, work->graph, context, 1, CONDITION_STARTS_AS_DEFAULT) &&
         TRY (GraphAddNode_v2, &node, work->graph, NULL, NULL, 0, &loop) && add_body (work, &loop) &&
         TRY (GraphInstantiateWithFlags, &work->executable, work->graph, 0) &&
         TRY (GraphLaunch, work->executable, stream) && TRY (StreamSynchronize, stream);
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
