"""Routes that say what can be trained, and by whom."""

from fastapi import APIRouter

from critlab.api.service import ServiceDep
from critlab.methods import METHODS, VARIANTS
from critlab.methods.presets import PRESETS
from critlab.schemas.catalogue import Env, Method, Preset, Worker
from critlab.schemas.common import Page
from critlab.spec import RunSpec
from critlab.spec.envs import BUILT_IN, KNOWN
from critlab.store import runs, workers
from critlab.studies.views import moment, run_views

router = APIRouter(tags=["catalogue"])


@router.get("/workers")
def list_workers(service: ServiceDep) -> Page[Worker]:
    """Those seen in the last week, with the runs that each is training."""
    with service.database.read() as connection:
        rows = workers.known(connection)
        running = run_views(connection, runs.find(connection, runs.having("status", "running")))
    items = []
    for row in rows:
        own = [run for run in running if run.worker == row.name]
        items.append(Worker(**row._asdict() | {"seen_at": moment(row.seen_at), "runs": own}))
    return Page[Worker](items=items)


@router.get("/envs")
def list_envs(service: ServiceDep) -> Page[Env]:
    """The built-in tasks, and those that workers report."""
    with service.database.read() as connection:
        known_workers, reported = workers.known(connection), workers.reported_envs(connection)
    items = []
    for env in sorted({*BUILT_IN, *reported}):
        observations, actions = KNOWN.get(env, (None, None))[:2]
        sizes = {"observation_size": observations, "action_size": actions}
        count = len(workers.capable(known_workers, env)[0])
        items.append(Env(id=env, built_in=env in BUILT_IN, workers=count, **sizes))
    return Page[Env](items=items)


@router.get("/presets")
def list_presets() -> Page[Preset]:
    items = []
    for name, preset in PRESETS.items():
        by_algo = {algo: values for algo in VARIANTS if (values := preset.for_algo(algo))}
        items.append(Preset(name=name, description=preset.description, values=by_algo))
    return Page[Preset](items=items)


@router.get("/methods")
def list_methods() -> Page[Method]:
    """Each with the settings that apply to it, at their defaults."""
    items = []
    for label, method in METHODS.items():
        spec = RunSpec.model_validate({"method": label, "env": "Pendulum-v1"})
        defaults = spec.model_dump(exclude={"algo", "variant", "env"})
        named = {"method": label, "algo": method.algo, "variant": method.variant}
        items.append(Method(**named, colour=method.colour, defaults=defaults))
    return Page[Method](items=items)
