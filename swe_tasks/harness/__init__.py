"""Build one phase of a task and run its tests.

This package is copied into every sandbox and export, where it is called `swe_harness`. So it uses
relative imports, the standard library and pytest. worker/ and portable/ run on the task's own
Python, which may be as old as 3.6. The rest runs on ours.

Three kinds of process take part. The host is `swe-tasks` itself. The supervisor is the main process
of a sandbox or of an exported script, and runs no code of the task. It starts workers, which do.

    Part         Its job                                            Runs in
    entry/       the programs that start the harness                supervisor
    run_job.py   one job: build the phase, then run each repeat     supervisor
    builds/      one module for each `build` of task.toml           supervisor
    supervise/   start workers, keep the time, blame crashes        supervisor
    worker/      collect and run tests under pytest                 workers
    workspace/   the files on disk, put back before each repeat     supervisor
    system/      processes, the output log, the store of products   supervisor
    policy/      what is a test, and what a patch may not change    host and supervisor
    contract/    jobs, reports, limits and paths                    host and supervisor
    portable/    what workers share with the supervisor             all three

To follow a job, start at entry/serve.py and go on to run_job.py.

Three files are scripts that the task's own processes run, and import nothing from here:
workspace/startup_hook.py, workspace/python_shim.py and builds/graft/load.py.
"""
