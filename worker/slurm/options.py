"""sbatch's options for one job: the user's own, with a run's `resources` in their place."""

import argparse
import math
from collections.abc import Sequence

from critlab.errors import InvalidInput
from critlab.spec.resources import Needs

_GPU_COUNTS = ("--gpus", "--gpus-per-node", "--gpus-per-task")
_PER_GPU = ("--cpus-per-gpu", "--mem-per-gpu")
_CPUS = ("--cpus-per-task", "--cpus-per-gpu")
_MEMORY = ("--mem", "--mem-per-cpu", "--mem-per-gpu")
_REPLACED = dict.fromkeys((*_GPU_COUNTS, "--gres", *_CPUS, *_MEMORY, "--time"))
_SHORT = {"--gpus": "-G", "--cpus-per-task": "-c", "--time": "-t"}
_SHORT |= {"--job-name": "-J", "--array": "-a", "--wait": "-W", "--clusters": "-M"}
_REFUSED = {
    "--job-name": "It finds its jobs by their names.",
    "--array": "It asks for one job at a time.",
    "--wrap": "It writes each job's script itself.",
    "--export": "A job gets its token, and every other setting, from this environment.",
    "--export-file": "A job gets its token, and every other setting, from this environment.",
    "--clusters": "Run one on each cluster's login node.",
    "--requeue": "A run goes on in a new job.",
    "--wait": "It follows its jobs itself.",
    "--test-only": "No job would start.",
}


class Options:
    def __init__(self, words: Sequence[str]) -> None:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
        for name in (*_REPLACED, *_REFUSED):
            short = [_SHORT[name]] if name in _SHORT else []
            count = "?" if name in _REFUSED else None
            parser.add_argument(name, *short, dest=name, nargs=count, default=argparse.SUPPRESS)
        try:
            given, self._others = parser.parse_known_args(words)
        except argparse.ArgumentError as error:
            raise InvalidInput(f"sbatch's {error}.") from None
        self._given: dict[str, str] = vars(given)
        for name in self._given.keys() & _REFUSED:
            raise InvalidInput(f"critlab slurm takes no {name}.", _REFUSED[name])

    def has_gpu(self, needs: Needs) -> bool:
        return any(each.startswith(("--gpus", "--gres=gpu")) for each in self.for_job(needs))

    def for_job(self, needs: Needs) -> list[str]:
        given = dict(self._given)

        def replace(names: Sequence[str], values: dict[str, str]) -> None:
            for name in names:
                given.pop(name, None)
            given.update(values)

        gres = [each for each in given.pop("--gres", "").split(",") if each]
        cards = [each for each in gres if each.split(":")[0] == "gpu"]
        gres = [each for each in gres if each not in cards]
        asked = [*cards, *(f"gpu:{given[name]}" for name in _GPU_COUNTS if name in given)]
        if needs.gpus or (needs.device == "cuda" and not asked):
            model = [part for part in "".join(asked[:1]).split(":")[1:] if not part.isdigit()]
            cards = [":".join(["gpu", *model, str(needs.gpus or 1)])]
            replace(_GPU_COUNTS, {})
        elif needs.device == "cpu":
            cards = []
            replace((*_GPU_COUNTS, *_PER_GPU), {})
        if cards or gres:
            given["--gres"] = ",".join(cards + gres)
        if needs.cpus:
            replace(_CPUS, {"--cpus-per-task": str(needs.cpus)})
        if needs.mebibytes:
            replace(_MEMORY, {"--mem": f"{needs.mebibytes}M"})
        if needs.seconds:
            given["--time"] = str(math.ceil(needs.seconds / 60))
        return [*self._others, *(f"{name}={value}" for name, value in given.items())]
