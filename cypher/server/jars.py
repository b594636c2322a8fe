"""Neo4j's jars: downloaded once into the user's cache, and checked against their pinned digests."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import platformdirs
import pooch
from filelock import FileLock
from tqdm import tqdm

from cypher.errors import GraphError
from cypher.support.files import version_of

log = logging.getLogger(__name__)

LOCK = Path(__file__).with_name("jars.lock")


def cache_folder() -> Path:
    return platformdirs.user_cache_path("txsift") / "jars"


def is_browser(jar: Path) -> bool:
    return jar.name.startswith("neo4j-browser-")


def classpath(cache: Path | None = None, mirror: str | None = None) -> list[Path]:
    """The jars that LOCK names. Any that is missing or damaged is downloaded."""
    cache = cache or cache_folder()
    digests = dict(line.split() for line in LOCK.read_text("utf-8").splitlines())
    jars, checked = [cache / name for name in digests], cache / "checked"
    with FileLock(cache / "download.lock"), ThreadPoolExecutor(8) as pool:
        # Hashing them all takes seconds on some CPUs, so it is done only if one has changed.
        if checked.exists() and checked.read_text("utf-8") == _state(jars, digests):
            return jars
        intact = pool.map(_matches_digest, jars, digests.values())
        wanted = {name: digests[name] for name, ok in zip(digests, intact, strict=True) if not ok}
        if wanted:
            _download(wanted, cache, mirror, pool)
        with suppress(OSError):  # a full disk must not stop a start
            checked.write_text(_state(jars, digests), "utf-8")
    return jars


def _state(jars: list[Path], digests: dict[str, str]) -> str:
    return repr(([version_of(jar) for jar in jars if jar.exists()], digests))


def _matches_digest(jar: Path, digest: str) -> bool:
    return jar.exists() and pooch.file_hash(jar) == digest


def _download(
    digests: dict[str, str], cache: Path, mirror: str | None, pool: ThreadPoolExecutor
) -> None:
    from jgo.constants import MAVEN_CENTRAL_URL

    log.info("Downloading %d of Neo4j's jars into %s", len(digests), cache)
    pooch.get_logger().setLevel(logging.WARNING)
    repository = (mirror or MAVEN_CENTRAL_URL).rstrip("/") + "/"
    # pooch gives a file its name only once the digest matches.
    jars = pooch.create(cache, repository, registry=digests, retry_if_failed=2)
    for name in digests:
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
    try:
        list(tqdm(pool.map(jars.fetch, digests), "Neo4j", len(digests), unit="jar", disable=None))
    except ValueError as error:
        cause = str(error).split(". ")[0]
        raise GraphError(
            f"A jar of Neo4j is not the pinned one, and was deleted. {cause}"
        ) from error
    except OSError as error:
        raise GraphError(
            f"Could not download Neo4j ({type(error).__name__}). Try again when online, "
            "or set TXSIFT_MAVEN_MIRROR to a repository that you can reach."
        ) from error
