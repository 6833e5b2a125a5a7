"""From outcomes to verdicts and grades, with no I/O.

Start with `rules.verdict_for`, which chooses every verdict, and `grades.status_for`, which chooses
every grade's status. `classify` says what each test is, and `judge` gathers the reasons from that.
`controls` and `strength` add the reasons of the further checks.
"""
