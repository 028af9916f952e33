# SPDX-License-Identifier: LGPL-2.1-or-later
"""The functions of the module, a family to a file. Each has NumPy's meaning, and takes the array API standard's arguments too.

A file's `__all__` is what it adds to the module. It calls the other families through that module, as a user would.
"""
