"""Verifying and grading: from a task folder to jobs, and from their reports to a result.

Start with `verify.one.verify_task` or `grade.one.grade_patch`. Both look in `result_cache`, and
then run a patch through `execution`. Neither decides anything: `verdict.rules.verdict_for` chooses
the verdict, and `verdict.grades.status_for` the grade's status.
"""
