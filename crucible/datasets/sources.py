"""The sources of a benchmark's problems: a file with a pinned hash, or a loader function."""

import hashlib
import os
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from crucible.core import CrucibleError, Problem
from crucible.datasets.problem_files import load_problem_file

DOWNLOAD_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class PinnedFile:
    """A benchmark file. It is read from `CRUCIBLE_DATA` if that is set, and otherwise downloaded once and cached."""

    file: str
    """Its name in `CRUCIBLE_DATA` and in the cache, which must be unique among the benchmarks."""
    url: str
    sha256: str
    parse: Callable[[bytes], list[Problem]] | None = None
    """Converts the file's content to problems. If None, the file is read like a user's `problems.file`."""

    def load_problems(self, benchmark_name: str) -> list[Problem]:
        """Return the problems in the verified file. `benchmark_name` is used in error messages."""
        if data_directory := os.environ.get("CRUCIBLE_DATA"):
            path = Path(data_directory, self.file)
            self._verify_file(path, benchmark_name)
        else:
            path = self._download_file(benchmark_name)
        return self.parse(path.read_bytes()) if self.parse else load_problem_file(path)

    def is_local(self) -> bool:
        """Return whether `load_problems` would find the file with no download."""
        if data_directory := os.environ.get("CRUCIBLE_DATA"):
            return Path(data_directory, self.file).is_file()
        try:
            return _compute_sha256(get_cache_directory() / self.file) == self.sha256
        except OSError:
            return False

    def _verify_file(self, path: Path, benchmark_name: str) -> None:
        try:
            sha256 = _compute_sha256(path)
        except OSError as error:
            raise CrucibleError(
                f"Could not read {path}: {error}. Set CRUCIBLE_DATA to a directory that contains {self.file}, "
                "or unset it to download the file."
            ) from error
        if sha256 != self.sha256:
            raise CrucibleError(
                f"{path} is not the pinned {benchmark_name} file: its SHA-256 is {sha256}; expected {self.sha256}."
            )

    def _download_file(self, benchmark_name: str) -> Path:
        """Return the path in the cache. pooch downloads the file only if it is missing there or has another hash."""
        import pooch  # Deferred, because it is slow to import.

        # By default, requests ignores the system's certificates and SSL_CERT_FILE.
        certificates = ssl.get_default_verify_paths().cafile or True
        downloader = pooch.HTTPDownloader(timeout=DOWNLOAD_TIMEOUT_SECONDS, verify=certificates)
        remedy = f"Set CRUCIBLE_DATA to a directory that contains {self.file}."
        try:
            return Path(pooch.retrieve(self.url, self.sha256, self.file, get_cache_directory(), downloader=downloader))
        except OSError as error:
            raise CrucibleError(f"Could not download {self.url}: {error}. {remedy}") from error
        except ValueError as error:
            raise CrucibleError(f"{self.url} is not the pinned {benchmark_name} file: {error} {remedy}") from error


@dataclass(frozen=True)
class UnpinnedSource:
    """Problems with no known file hash. The digests in a cassette still detect a changed problem."""

    load: Callable[[], list[Problem]]
    is_local: Callable[[], bool] = lambda: False
    """Returns whether `load` needs no download."""

    def load_problems(self, benchmark_name: str) -> list[Problem]:
        return self.load()


type ProblemSource = PinnedFile | UnpinnedSource


def get_cache_directory() -> Path:
    """Return the directory of downloaded benchmark files, such as `~/.cache/crucible/benchmarks` on Linux."""
    import pooch

    return pooch.os_cache("crucible") / "benchmarks"


def _compute_sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
