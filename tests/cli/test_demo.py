import os
import subprocess
import sys


def test_demo_runs_on_its_own_and_leaves_a_configured_service_alone(tmp_path):
    settings = {"THENAR_DATA_DIR": str(tmp_path), "THENAR_DATABASE_URL": f"sqlite:///{tmp_path / 'real.db'}"}
    demo = subprocess.run(
        [sys.executable, "-m", "thenar", "demo"],
        env=os.environ | settings,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (demo.returncode, demo.stderr) == (0, "")
    assert "drawn" in demo.stdout.splitlines()[0]
    decisions = [line.split(" (")[0].strip() for line in demo.stdout.splitlines() if "threshold" in line]
    assert decisions == ["Match: bob", "No match", "Match: bob", "No match", "No match"]
    assert list(tmp_path.iterdir()) == []
