"""A live-mode model backed by the user's signed-in Codex CLI. Codex is an agent, so every optional tool is disabled."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from crucible.core import CrucibleError
from crucible.lab.live import ModelRequest
from crucible.lab.prompts import SYSTEM

TESTED_VERSION = "0.177.4"
_DISABLED_FEATURES = (
    *("shell_tool", "unified_exec", "shell_snapshot", "code_mode_host", "view_image", "image_generation", "hooks"),
    *("apps", "plugins", "remote_plugin", "tool_suggest", "browser_use", "computer_use", "multi_agent", "goals"),
    *("sleep_tool", "model_catalog_lookup", "daemon_auto_start", "daemon_updates", "unbounded_connection_retries"),
)
_CONFIG_OVERRIDES = (
    *("approval_policy=never", "web_search=disabled", "agents.enabled=false"),
    *("tools.experimental_request_user_input.enabled=false", "skills.include_instructions=false"),
    *("skills.bundled.enabled=false", "include_environment_context=false", "project_doc_max_bytes=0"),
    *("analytics.enabled=false", "check_for_update_on_startup=false"),
)
_INHERITED_VARIABLES = re.compile(
    r"PATH|PATHEXT|HOME|USER|USERPROFILE|(LOCAL)?APPDATA|SYSTEMROOT|COMSPEC|TMPDIR|TE?MP|LANG"
    r"|CODEX_HOME|SSL_CERT_(FILE|DIR)|(HTTPS?|ALL|NO)_PROXY",
    re.IGNORECASE,
)
"""The environment variables that Codex needs to start, find its sign-in and connect to its service."""


@dataclass(frozen=True)
class CodexModel:
    model: str | None = None
    effort: str | None = None
    timeout_seconds: float = 600

    @property
    def destination(self) -> str:
        settings = f"{self.model or 'its default model'}, {self.effort or 'default'} effort"
        return (
            f"OpenAI, through your signed-in Codex CLI ({settings}), which adds your global AGENTS.md if you have one"
        )

    def generate_reply(self, request: ModelRequest) -> str:
        if not (executable := shutil.which("codex")):
            raise CrucibleError(
                "There is no codex on the PATH. Install the Codex CLI and run `codex login`, or start the lab with "
                "--model to use one of Crucible's engines."
            )
        with tempfile.TemporaryDirectory() as directory:
            empty_directory, schema_path, reply_path = (
                Path(directory, name) for name in ("empty", "schema.json", "answer")
            )
            empty_directory.mkdir()
            schema_path.write_text(json.dumps(request.schema), encoding="utf-8")
            options = [*self._build_options(), "--output-schema", str(schema_path), "-o", str(reply_path)]
            self._run_command([executable, "exec", *options, "-"], f"{SYSTEM}\n\n{request.prompt}", empty_directory)
            return reply_path.read_text(encoding="utf-8", errors="replace") if reply_path.exists() else ""

    def _build_options(self) -> list[str]:
        options = ["--ephemeral", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules", "--json"]
        options += ["--sandbox=read-only", *(f"--disable={feature}" for feature in _DISABLED_FEATURES)]
        options += [f"--config={override}" for override in _CONFIG_OVERRIDES]
        options += [f"--model={self.model}"] if self.model else []
        return options + ([f"--config=model_reasoning_effort={self.effort}"] if self.effort else [])

    def _run_command(self, command: list[str], prompt: str, directory: Path) -> None:
        environment = {name: value for name, value in os.environ.items() if _INHERITED_VARIABLES.fullmatch(name)}
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=directory, env=environment, start_new_session=True
        ) as process:
            try:
                events, stderr = process.communicate(prompt.encode(), self.timeout_seconds)
            except subprocess.TimeoutExpired:
                raise CrucibleError(
                    f"Codex gave no answer in {self.timeout_seconds:g} seconds. The journey is kept."
                ) from None
            finally:
                _kill_process_group(process)
        if process.returncode:
            cause = _find_error_message(events) or stderr.decode(errors="replace").strip()[-300:]
            raise CrucibleError(
                f"Codex failed: {cause} The journey is kept. Check `codex login status`; the lab is tested with "
                f"version {TESTED_VERSION}."
            )


def _kill_process_group(process: subprocess.Popen[bytes]) -> None:
    """Kill `process` and its children: npm's `codex` is a launcher, whose child would outlive it."""
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def _find_error_message(events: bytes) -> str | None:
    """Return the last error message in Codex's JSON Lines `events`."""
    for line in reversed(events.splitlines()):
        with suppress(ValueError, LookupError, TypeError):
            return str(json.loads(line)["error"]["message"])[:300]
    return None
