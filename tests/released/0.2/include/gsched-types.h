/* The names of the classes, for headers that refer to each other.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-enums.h"

G_BEGIN_DECLS

typedef struct _GschedBuffer GschedBuffer;
typedef struct _GschedContext GschedContext;
typedef struct _GschedDevice GschedDevice;
typedef struct _GschedDrmDevice GschedDrmDevice;
typedef struct _GschedEvent GschedEvent;
typedef struct _GschedGraph GschedGraph;
typedef struct _GschedInvocation GschedInvocation;
typedef struct _GschedKernel GschedKernel;
typedef struct _GschedLaunch GschedLaunch;
typedef struct _GschedMachine GschedMachine;
typedef struct _GschedMapping GschedMapping;
typedef struct _GschedMemoryPool GschedMemoryPool;
typedef struct _GschedOperation GschedOperation;
typedef struct _GschedPlan GschedPlan;
typedef struct _GschedPlanOptions GschedPlanOptions;
typedef struct _GschedRun GschedRun;
typedef struct _GschedRunOptions GschedRunOptions;
typedef struct _GschedScheduler GschedScheduler;
typedef struct _GschedStatistics GschedStatistics;
typedef struct _GschedTensor GschedTensor;
typedef struct _GschedWorkOptions GschedWorkOptions;

/**
 * GschedKernelFunc:
 * @invocation: the arguments, the parameters, and the part of the work to do
 * @user_data: the kernel's data
 * @error: return location for an error
 *
 * The body of a kernel on the CPU. It runs on worker threads, perhaps on several at once, so it is
 * for C and Vala only. It must not wait for an event.
 *
 * Returns: whether it succeeded
 */
typedef gboolean (*GschedKernelFunc) (GschedInvocation *invocation, gpointer user_data, GError **error);

/**
 * GSCHED_NO_LIMIT:
 *
 * Stands for a limit or a budget that there is not. It is the largest integer that every language holds exactly.
 */
#define GSCHED_NO_LIMIT G_GUINT64_CONSTANT (9007199254740991)

G_END_DECLS
