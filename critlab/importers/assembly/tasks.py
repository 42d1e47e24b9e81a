"""Names of tasks that differ only in how they are spelt."""

from collections.abc import Iterable

from critlab.errors import InvalidInput
from critlab.importers.account import Account
from critlab.spec.return_names import letters


def spellings(
    imported: Iterable[str], of_the_study: Iterable[str], same: bool | None, account: Account
) -> dict[str, str]:
    """For each imported task, the name to store it under. `same` is the user's answer."""
    there = list(dict.fromkeys(of_the_study))
    first = {letters(task): task for task in reversed(there)}
    names = {
        task: task if task in there else first.setdefault(letters(task) or task, task)
        for task in dict.fromkeys(imported)
    }
    doubtful = {task: name for task, name in names.items() if task != name}
    if not doubtful and same is not None:
        cause = f"{'--same-tasks' if same else '--other-tasks'} has no effect."
        raise InvalidInput(cause, "No task is spelt nearly like another, so leave it out.")
    for task, name in doubtful.items():
        if same is None:
            whose = "the study's task" if name in there else "the task"
            fix = (
                f"If so, give --same-tasks, which stores it as {name}. If not, give --other-tasks."
            )
            raise InvalidInput(f"Is {task} {whose} {name}?", fix)
        if same:
            account.note(f"The task {task} is stored as {name}.")
    return names if same else {task: task for task in names}
