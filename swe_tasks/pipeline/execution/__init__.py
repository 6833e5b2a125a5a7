"""From a task and a patch to jobs, and from their reports to one run of the patch.

`prepared_task` makes the jobs, with the help of `environments`, `snapshots` and `selection`.
`patch_run` runs them. `locks` makes and checks `base.lock`.
"""
