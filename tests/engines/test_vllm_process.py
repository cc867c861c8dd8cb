"""`crucible record` on real vLLM, as a process."""

import json
import subprocess
import sys
import time

import psutil
import real_engines


def test_killed_recorder_leaves_no_vllm_process_and_resuming_prints_only_json(tmp_path):
    real_engines.require_vllm()
    (tmp_path / "model").mkdir()
    model = real_engines.create_model(tmp_path / "model").model_dump(exclude_unset=True)
    study = {
        "engine": real_engines.VLLM_ENGINE,
        "problems": {"file": "problems.csv", "split": "all"},
        "seeds": [0],
        "policy": {"model": "m", "user": "{question}", "temperature": 1.0, "max_tokens": 2},
        "arms": [{"strategy": "majority", "n": 1}],
    }
    (tmp_path / "params.yaml").write_text(json.dumps({"models": {"m": model}, "studies": {"toy": study}}))
    # Together the prompts exceed one step of vLLM's scheduler.
    (tmp_path / "problems.csv").write_text("question,answer\n" + "".join(f"{n}:{' 1' * 70},1\n" for n in range(30)))
    command = [sys.executable, "-m", "crucible", "record", "toy", "--json"]
    spool = tmp_path / "cassettes/toy/spool.jsonl"
    with subprocess.Popen(command, cwd=tmp_path) as recorder:
        while not (spool.exists() and spool.stat().st_size):
            assert recorder.poll() is None
            time.sleep(0.05)
        descendants = psutil.Process(recorder.pid).children(recursive=True)
        recorder.kill()
    _, alive = psutil.wait_procs(descendants, timeout=20)
    assert len(descendants) > 1 and all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert json.loads(subprocess.check_output(command, cwd=tmp_path))["whole"] == 30
