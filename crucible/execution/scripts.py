"""The sandbox that runs a script. Notebooks that the lab exports import it from this path."""

from enum import StrEnum


class Sandbox(StrEnum):
    bubblewrap = "bubblewrap"
    docker = "docker"
