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
 * GSCHED_NO_LIMIT:
 *
 * Stands for a limit or a budget that there is not. It is the largest integer that every language holds exactly.
 */
#define GSCHED_NO_LIMIT G_GUINT64_CONSTANT (9007199254740991)

G_END_DECLS
