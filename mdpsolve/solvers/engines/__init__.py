"""The inner loops of the solvers, in numpy or compiled by numba, behind one interface.

`selection.engine_for` hands out an engine. Both do the same work, so no caller asks which it has.
`numpy_engine.py` is the one to read first. Processes here maximise.
"""
