"""Updates as CUDA graphs: one launch each, in place of a few hundred."""

import contextlib
import gc
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch
from torch import Tensor

from critlab.agents.failures import out_of_memory
from critlab.agents.learner import Diagnostics

Draws = dict[str, Tensor]
Work = Callable[[], Diagnostics]
Kind = TypeVar("Kind", bound=Hashable)


def capture(work: Work) -> Work:
    side = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        work()  # cuBLAS sets itself up on first use, which must not happen in a capture
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    # A capture that fails leaves its own stream current, which the outer context puts right.
    with torch.cuda.stream(torch.cuda.current_stream()), torch.cuda.graph(graph):
        outputs = work()

    def replay() -> Diagnostics:
        graph.replay()
        return outputs

    return replay


@contextlib.contextmanager
def _no_collection() -> Iterator[None]:
    """A graph that is freed during a capture breaks it, and torch no longer collects first."""
    was_enabled = gc.isenabled()
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@dataclass
class _Graph:
    inputs: Draws
    replay: Work


class CapturedUpdates(Generic[Kind]):
    """Captures each kind of update at its first use, and trusts it if it equals an eager one.

    Updates of one kind have the same shapes, and differ only by their draws and by what has been
    written into the tensors that they read.
    """

    def __init__(
        self,
        update: Callable[[Draws, Kind], Diagnostics],
        state: Callable[[], dict[str, Tensor]],
        notify: Callable[[str], None],
    ) -> None:
        self._update, self._state, self._notify = update, state, notify
        self.graphs: dict[Kind, _Graph | None] = {}

    def __call__(self, draws: Draws, kind: Kind) -> Diagnostics:
        if kind not in self.graphs:
            self.graphs[kind] = self._checked_graph(draws, kind)
        graph = self.graphs[kind]
        if graph is None:
            return self._update(draws, kind)
        for name, draw in draws.items():
            graph.inputs[name].copy_(draw)
        outputs = graph.replay()
        # The next replay overwrites the outputs, and may come before these are read.
        return dict(zip(outputs, torch.stack(list(outputs.values())), strict=True))

    def _checked_graph(self, draws: Draws, kind: Kind) -> _Graph | None:
        inputs = {name: draw.clone() for name, draw in draws.items()}
        before = self._snapshot()
        expected = self._update(draws, kind), self._snapshot()
        try:
            with _no_collection():
                replay = capture(lambda: self._update(inputs, kind))
            self._restore(before)
            found = replay(), self._state()
            torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-6, equal_nan=True)
        except (AssertionError, RuntimeError) as error:
            is_pack = any(len(draw) > 1 for draw in draws.values())
            if is_pack and out_of_memory(error):  # half the pack, captured, is the quicker way
                raise
            cause = str(error).partition("\n")[0]
            self._notify(f"Updating eagerly: a captured update failed its check ({cause}).")
            return None
        finally:
            self._restore(before)
        return _Graph(inputs, replay)

    def _snapshot(self) -> dict[str, Tensor]:
        return {name: tensor.clone() for name, tensor in self._state().items()}

    def _restore(self, snapshot: dict[str, Tensor]) -> None:
        for name, tensor in self._state().items():
            tensor.copy_(snapshot[name])
