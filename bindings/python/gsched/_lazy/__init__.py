# SPDX-License-Identifier: LGPL-2.1-or-later
"""Records operations, and runs them as graphs. Nothing here knows NumPy's rules, or the class Array.

    nodes.py       an operation that has been recorded, or a value
    programs.py    nodes as a flat list with no data in it, which is the key of a plan
    emitter.py     a program as a graph
    plans.py       a compiled program, and the numbers that it takes as parameters
    checks.py      errors that only a run can find, such as an index out of range
    devices.py     a context, with its cache of plans and its runs in flight
    evaluation.py  which nodes run and when, and waiting for them
    variables.py   what an array holds now, and the traces that note changes to that
    control.py     calls, loops and conditions, as operations that hold programs
"""
