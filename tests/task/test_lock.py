import json

import pytest

from swe_tasks.errors import TaskError
from swe_tasks.task.folder import Task


@pytest.mark.parametrize("damage", [{"marker": "python 3"}, {"wheels": {"six.whl": "0" * 64}}])
def test_a_damaged_pin_is_the_tasks_fault(make_task, damage):
    pin = {"name": "six", "version": "1", "wheels": {}} | damage
    lock = {"resolutions": [{"requirements": [], "pins": [pin]}]}
    with pytest.raises(TaskError, match=r"base\.lock is damaged"):
        _ = Task(make_task(files={"base.lock": json.dumps(lock)})).lock
