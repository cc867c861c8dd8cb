"""Create a paper project from the template."""

from pathlib import Path

from crucible.cassettes.manifest import MANIFEST_FILE, Manifest, encode_manifest
from crucible.core import CrucibleError
from crucible.report.project import TEMPLATE_DIRECTORY

_TARGET_NAMES = {
    "gitignore": ".gitignore",
    "gitattributes": ".gitattributes",
    "dvcignore": ".dvcignore",
    "dvc-config": ".dvc/config",
    "stages.yaml": "dvc.yaml",
}
"""Under their target names, these template files would apply to Crucible's own repository."""


def create_project(directory: Path) -> list[Path]:
    """Copy the template, and add an empty cassette for its study.

    Args:
        directory: The project's directory. It is created if it does not exist.

    Returns:
        The paths of the new files.

    Raises:
        CrucibleError: If any of the files exists, in which case none is written, or if writing fails.
    """
    template_paths = (path for path in TEMPLATE_DIRECTORY.rglob("*") if path.is_file())
    names = sorted(path.relative_to(TEMPLATE_DIRECTORY).as_posix() for path in template_paths)
    contents = {directory / _TARGET_NAMES.get(name, name): (TEMPLATE_DIRECTORY / name).read_bytes() for name in names}
    contents[directory / "cassettes/mine" / MANIFEST_FILE] = encode_manifest(Manifest())
    try:
        if existing_paths := [str(path) for path in contents if path.exists() or path.is_symlink()]:
            raise CrucibleError(
                f"{', '.join(existing_paths)} would be written over. Nothing was created: name a new directory."
            )
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise CrucibleError(f"Could not write to {directory}: {error}.") from None
    return list(contents)
