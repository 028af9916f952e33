# SPDX-License-Identifier: LGPL-2.1-or-later
"""Comfort for gsched in Python: NumPy, keywords, asyncio, Ctrl-C and reprs. Each method still takes its C arguments."""

from gi.overrides._gsched_buffers import Buffer, Mapping
from gi.overrides._gsched_events import Event, Run
from gi.overrides._gsched_filters import Filter, Parameter
from gi.overrides._gsched_graphs import Graph, Kernel, KernelOptions, Operation, Tensor
from gi.overrides._gsched_plans import Context, Device, Machine, MemoryPool, Plan, PlanOptions, RunOptions
from gi.overrides._gsched_scheduler import Launch, Scheduler

__all__ = ["Buffer", "Context", "Device", "Event", "Filter", "Graph", "Kernel", "KernelOptions", "Launch", "Machine", "Mapping",
           "MemoryPool", "Operation", "Parameter", "Plan", "PlanOptions", "Run", "RunOptions", "Scheduler", "Tensor"]
