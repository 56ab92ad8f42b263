"""Tasks on a Dask cluster. Each of its threads watches a worker process, as a local thread does."""

import logging
import os
import shutil
import threading
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from tempfile import mkdtemp

from verify.formats.files import write_bytes
from verify.kernel.errors import InputError
from verify.search.supervision import undecided
from verify.suite.cache import cache_folder, source_digest
from verify.suite.launcher import Launcher
from verify.suite.loading import BUILT_IN
from verify.suite.pool import Pool
from verify.suite.results import Instance
from verify.suite.shipping import needed_files
from verify.suite.tasks import Task

try:
    from distributed import Client, KilledWorker, get_worker
except ImportError:
    raise InputError("--scheduler needs Dask: pip install distributed") from None

_WAIT_SECONDS = 10


def _version() -> str:
    packages = (import_module(name) for name in ("verify", BUILT_IN))
    return source_digest(*(Path(package.__path__[0]) for package in packages))


@dataclass(frozen=True, eq=False)
class _Shipment:
    """What all the tasks of one run share. It is sent to each machine once."""

    run: str
    version: str
    working_folder: Path
    files: dict[Path, bytes]


class _Site:
    """A run's copy of the user's files on one Dask worker, at their own paths under `root`."""

    def __init__(self, shipment: _Shipment) -> None:
        self.root = Path(mkdtemp(prefix="netproof-", dir=get_worker().local_directory)).resolve()
        for path, data in shipment.files.items():
            write_bytes(self.copy_of(path), data)
        self.copy_of(shipment.working_folder).mkdir(parents=True, exist_ok=True)
        self.pool = Pool(Launcher(self.copy_of(shipment.working_folder)))

    @cached_property
    def cache(self) -> Path:
        return cache_folder()

    def copy_of(self, path: Path) -> Path:
        return self.root.joinpath(*path.parts[1:])

    def at_home(self, message: str) -> str:
        """With the user's own paths."""
        return message.replace(str(self.root), "")

    def sent_home(self, instance: Instance) -> Instance:
        error = self.at_home(instance.error)
        return replace(instance, verdict=undecided(error), error=error) if error else instance


_sites: dict[str, _Site] = {}
_released: set[str] = set()  # an interrupted run may leave tasks in the queue
_sites_lock = threading.Lock()


def _run_there(task: Task, shipment: _Shipment) -> list[Instance] | Exception:
    if shipment.version != _version():
        return InputError("--scheduler: the cluster has another version of netproof than this one")
    with _sites_lock:
        if shipment.run in _released:
            return InputError("the run is over")
        site = _sites[shipment.run] = _sites.get(shipment.run) or _Site(shipment)
    origin = site.copy_of(task.origin) if isinstance(task.origin, Path) else task.origin
    terms = task.terms._replace(cache=task.terms.cache and site.cache)
    result = site.pool.run(task._replace(origin=origin, terms=terms))
    if isinstance(result, InputError):
        return InputError(site.at_home(str(result)))
    return result if isinstance(result, Exception) else list(map(site.sent_home, result))


def _release(run: str) -> None:
    with _sites_lock:
        _released.add(run)
        if site := _sites.pop(run, None):
            site.pool.close()
            shutil.rmtree(site.root, ignore_errors=True)


@contextmanager
def _quietly() -> Iterator[None]:
    """After an error or Ctrl-C, Dask would complain of each task that was dropped."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


@contextmanager
def cluster_results(
    tasks: Sequence[Task], address: str
) -> Iterator[Iterator[list[Instance] | Exception]]:
    files = needed_files({task.origin for task in tasks if isinstance(task.origin, Path)})
    shipment = _Shipment(os.urandom(8).hex(), _version(), Path.cwd(), files)
    try:
        client = Client(address, timeout=_WAIT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: {error}") from None
    with _quietly(), client:
        try:
            client.wait_for_workers(1, timeout=6 * _WAIT_SECONDS)
            [sent] = client.scatter([shipment], broadcast=True, hash=False)  # type: ignore[no-untyped-call]
            futures = deque(client.map(_run_there, tasks, shipment=sent, pure=False))
            yield (futures.popleft().result() for _ in tasks)  # so that results do not pile up
        except (OSError, CancelledError, KilledWorker) as error:
            raise InputError(f"--scheduler {address}: {error}") from None
        finally:
            with suppress(OSError, RuntimeError):
                client.run(_release, shipment.run, on_error="ignore")
