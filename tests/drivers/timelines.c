/* Is preloaded before Mesa's drm-shim, and keeps the values of timeline semaphores for it.
 *
 * Under the shim each wait ends at once, but all syncobjs have one handle, and none tells its value. Here each gets a
 * handle of its own, and its value is the highest for which anyone has waited.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <dlfcn.h>
#include <drm.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>

/* Handles are never used again, and a run takes a few thousand. */
#define MAX_HANDLES (1 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t values[MAX_HANDLES];
static uint32_t last_handle;

/* The kernel's structs hold addresses as numbers. */
static void *
to_pointer (uint64_t address)
{
  return (void *) (uintptr_t) address; /* NOLINT(performance-no-int-to-ptr) */
}

static void
create (struct drm_syncobj_create *call)
{
  call->handle = ++last_handle;
  if (call->handle >= MAX_HANDLES)
    abort ();
}

static void
wait_for (const struct drm_syncobj_timeline_wait *call)
{
  const uint32_t *handles = to_pointer (call->handles);
  const uint64_t *points = to_pointer (call->points);

  for (uint32_t i = 0; i < call->count_handles; i++)
    if (values[handles[i]] < points[i])
      values[handles[i]] = points[i];
}

static void
query (const struct drm_syncobj_timeline_array *call)
{
  const uint32_t *handles = to_pointer (call->handles);
  uint64_t *points = to_pointer (call->points);

  for (uint32_t i = 0; i < call->count_handles; i++)
    points[i] = values[handles[i]];
}

int
ioctl (int fd, unsigned long request, ...)
{
  int (*shim_ioctl) (int, unsigned long, ...) = dlsym (RTLD_NEXT, "ioctl");
  va_list arguments;
  void *call;

  va_start (arguments, request);
  call = va_arg (arguments, void *);
  va_end (arguments);

  if (request != DRM_IOCTL_SYNCOBJ_CREATE && request != DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT &&
      request != DRM_IOCTL_SYNCOBJ_QUERY)
    return shim_ioctl (fd, request, call);

  pthread_mutex_lock (&lock);
  if (request == DRM_IOCTL_SYNCOBJ_CREATE)
    create (call);
  else if (request == DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT)
    wait_for (call);
  else
    query (call);
  pthread_mutex_unlock (&lock);
  return 0;
}
