/* Turns the timestamps of a timed recording into times on the host's clock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

/* Sets @tick to a reading of the device's clock, and returns the host's time at that moment. Where the driver cannot
 * tell, @tick stays, and is taken to be now. */
static double
read_both_clocks (GschedVkDevice *device, guint64 *tick)
{
  static const VkCalibratedTimestampInfoEXT domain = {
    .sType = VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT,
    .timeDomain = VK_TIME_DOMAIN_DEVICE_EXT,
  };
  double before_us = gsched_now_us ();
  guint64 current, deviation;

  if (device->GetCalibratedTimestampsEXT == NULL)
    return before_us;
  if (!GSCHED_VK_CALL (device, NULL, GetCalibratedTimestampsEXT, device->handle, 1, &domain, &current, &deviation))
    return before_us;

  *tick = current;
  return (before_us + gsched_now_us ()) / 2;
}

static gboolean
read_ticks (GschedVkDevice *device, const GschedVkRecording *recording, guint32 count, guint64 *ticks)
{
  if (recording->timestamps == VK_NULL_HANDLE)
    return FALSE;
  return GSCHED_VK_CALL (device, NULL, GetQueryPoolResults, device->handle, recording->timestamps, 0, count,
                         count * sizeof *ticks, ticks, sizeof *ticks, VK_QUERY_RESULT_64_BIT);
}

void
gsched_vk_read_timings (GschedVkDevice *device, const GschedSubmission *submission)
{
  guint32 count = submission->list.count;
  guint32 bits = device->adapter->queues[submission->queue].timestamp_bits;
  double tick_us = device->adapter->properties.limits.timestampPeriod / 1000;
  /* The clock wraps, so differences of ticks are taken under this mask. */
  guint64 mask = bits < 64 ? ((guint64) 1 << bits) - 1 : G_MAXUINT64;
  g_autofree guint64 *ticks = g_new0 (guint64, count + 1);
  guint64 now_tick;
  double now_us;

  /* Without timestamps, the commands get no length. */
  if (!read_ticks (device, submission->state, count + 1, ticks))
    mask = 0;

  /* Find one moment on both clocks. A clock that seems to have gone back was read a little early. */
  now_tick = ticks[count];
  now_us = read_both_clocks (device, &now_tick);
  if (((now_tick - ticks[count]) & mask) > mask / 2)
    now_tick = ticks[count];

  for (guint32 i = 0; i < count; i++)
    submission->timings[i] = (GschedTiming){
      .start_us = now_us - (double) ((now_tick - ticks[i]) & mask) * tick_us,
      .end_us = now_us - (double) ((now_tick - ticks[i + 1]) & mask) * tick_us,
    };
}
