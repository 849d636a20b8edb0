"""Array jobs on a real one-node Slurm, which these tests start on the loopback interface and stop again."""

import getpass
import ipaddress
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest

import ovt
from ovt.running.runner import dataset_lock
from tests.examples import run_page, shrink_datasets

SMALL = ["--engine", "analytic", "--size", "32x24", "--masks", "--pairs", 40]
HELD = ["--slurm-option", "hold"]
DAEMON_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])

# No accounting, as on many small clusters. The node claims more cores than it may have, so that shards overlap.
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes=node Default=YES MaxTime=600
PartitionName=other Nodes=node
PartitionName=cpu Nodes=node
"""


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def queue(fields="%i", *filters):
    return slurm("squeue", "--all", "--array", "--noheader", f"--format={fields}", *filters).splitlines()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "Slurm is stuck"
        time.sleep(0.1)


def cancel_all():
    if jobs := queue():
        slurm("scancel", *jobs)
    wait_until(lambda: not queue())


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def stop(process):
    process.terminate()
    process.wait()


@pytest.fixture(scope="module")
def daemons(tmp_path_factory):
    unavailable = pytest.fail if os.environ.get("CI") else pytest.skip
    controller, node = (shutil.which(name, path=DAEMON_PATH) for name in ("slurmctld", "slurmd"))
    if not (controller and node and shutil.which("sbatch")):
        unavailable("needs the packages slurmctld, slurmd and slurm-client")
    # The daemons listen at the host name's address, and check nobody's identity.
    if not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        unavailable("needs a host name that resolves to a loopback address")
    folder, host = tmp_path_factory.mktemp("slurm"), socket.gethostname().partition(".")[0]
    text = CONFIGURATION.format(host=host, ports=free_ports(), user=getpass.getuser(), folder=folder)
    (folder / "slurm.conf").write_text(text)
    with pytest.MonkeyPatch.context() as patch, ExitStack() as cleanup:
        for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_", "SQUEUE_", "SCANCEL_"))]:
            patch.delenv(name)
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        log = cleanup.enter_context((folder / "daemons.log").open("w"))
        processes = []
        for command in ([controller, "-D"], [node, "-D", "-N", "node"]):
            processes.append(subprocess.Popen(command, stdout=log, stderr=log))
            cleanup.callback(stop, processes[-1])

        def is_up():
            assert all(process.poll() is None for process in processes), (folder / "daemons.log").read_text()
            return subprocess.run(["sinfo", "-ho", "%t"], capture_output=True, text=True).stdout.strip() == "idle"

        wait_until(is_up)
        for process in processes:
            addresses = {own.laddr.ip for own in psutil.Process(process.pid).net_connections() if not own.raddr}
            assert addresses and all(ipaddress.ip_address(address).is_loopback for address in addresses)
        yield


@pytest.fixture
def cluster(daemons):
    yield
    cancel_all()


@pytest.fixture
def start(cluster):
    """Starts `ovt render`, and returns the process and its first line on stderr."""
    with ExitStack() as cleanup:

        def started(out, *options, **settings):
            command = [sys.executable, "-m", "ovt", "render", "--out", *map(str, (out, *options))]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = cleanup.enter_context(subprocess.Popen(command, **pipes, **settings))
            cleanup.callback(process.kill)
            return process, process.stderr.readline()

        yield started


def contents(root):
    return {path.relative_to(root): path.is_file() and path.read_bytes() for path in root.rglob("*")}


def test_shards_make_the_bytes_of_a_single_run(cluster, tmp_path, ovt_command):
    out = tmp_path / "it's $HOME; here"
    result = ovt_command("render", *SMALL, "--out", out, "--slurm", 3)
    assert result.exit_code == 0, result.output
    assert "Submitted 2 of 3 shards" in result.stderr and "40/40" in result.stderr
    assert "Made 40 pairs" in result.stdout
    ovt_command("render", *SMALL, "--out", tmp_path / "single")
    assert contents(out) == contents(tmp_path / "single")
    again = ovt_command("render", *SMALL, "--out", out, "--slurm", 3)
    assert "Nothing is left" in again.stdout and "Submitted" not in again.stderr


def test_failed_shards_are_named_and_alone_are_redone(cluster, tmp_path, labels):
    plan, out = ovt.Plan(pairs=1500, labels_only=True), tmp_path / "ovt"
    with dataset_lock(out, "train/0001"), pytest.raises(ValueError, match="1 of 3 shards ended unfinished") as failure:
        ovt.render_on_slurm(plan, out, shards=3, quiet=True)
    (log,) = re.findall(r"Shard 1/3 lacks 200 pairs.* log is (.*)\n +Error: another run is", str(failure.value))
    assert "Traceback" not in (tmp_path / log).read_text()
    assert ovt.render_on_slurm(plan, out, shards=3, quiet=True) == 200
    assert len(list(tmp_path.glob("ovt.slurm/*_log.out"))) == 4
    assert contents(out) == contents(labels)


def test_a_job_killed_without_accounting_ends_the_wait(start, tmp_path):
    options = ["--engine", "analytic", "--pairs", 1000, "--split", "train", "--samples", 256, "--size", "64x48"]
    process, _ = start(tmp_path / "ovt", *options, "--slurm", 1)
    wait_until((tmp_path / "ovt/train/0000/000000_after.png").exists)
    slurm("scancel", "--signal=KILL", "--full", *queue())
    assert process.wait() == 1
    assert re.search(r"Shard 0/1 lacks \d+ pairs. Job \d+'s log is", process.stderr.read())


def test_queued_shards_are_followed_and_not_submitted_again(start, tmp_path, ovt_command):
    out = tmp_path / "ovt"
    first, line = start(out, *SMALL, "--slurm", 2, *HELD)
    assert "Submitted 2 of 2" in line
    kept, cancelled = sorted(queue())
    wait_until(lambda: psutil.Process(first.pid).status() == psutil.STATUS_SLEEPING)
    first.send_signal(signal.SIGINT)
    assert first.wait() == 1 and f"scancel {kept.partition('_')[0]}" in first.stderr.read()

    for other in (["--slurm", 1], ["--slurm", 2, "--seed", 1]):
        refused = ovt_command("render", *SMALL, "--out", out, *other)
        assert refused.exit_code == 1 and "still making" in refused.stderr
    assert sorted(queue()) == [kept, cancelled]

    slurm("scancel", cancelled)
    second, line = start(out, *SMALL, "--slurm", 2, env={**os.environ, "SQUEUE_PARTITION": "other"})
    assert "already queued or running: 1 of 2" in line and "Submitted 1 of 2" in second.stderr.readline()
    assert json.loads((tmp_path / "ovt.slurm/jobs.json").read_text())["jobs"]["0"][0] == kept
    slurm("scontrol", "release", kept)
    assert second.wait() == 0 and not list(ovt.find_problems(out))


def test_options_reach_slurm_as_text(start, tmp_path):
    comment = f"""it's "a" \\ #1 $(touch {tmp_path}/ran) `x` --partition=main\\"""
    given = [f"comment={comment}", "--partition=other", "cpus_per_task=2", "time=1:30:00", "job-name=my run"]
    options = [word for option in given for word in ("--slurm-option", option)]
    process, _ = start(tmp_path / "ovt", "--labels-only", "--slurm", 2, *HELD, *options)
    assert queue("%P|%c|%l|%j|%k") == [f"other|2|1:30:00|my run|{comment}"] * 2
    slurm("scontrol", "release", *queue("%F")[:1])
    assert process.wait() == 0 and not (tmp_path / "ran").exists()


def test_defaults_are_the_clusters_and_a_cancelled_queue_is_a_failure(start, tmp_path):
    process, _ = start(tmp_path / "ovt", "--labels-only", "--slurm", 1, *HELD)
    assert queue("%l|%j") == ["10:00:00|ovt"]
    cancel_all()
    assert process.wait() == 1 and "left no log" in process.stderr.read()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--slurm-option", "partition=absent"], "invalid partition"),
        (["--slurm-option", "colour=red"], "unrecognized option"),
        (["--slurm-option", "comment=a\ntouch ran"], "one line of text"),
        (["--slurm-option", "a b=c"], "not the name of an sbatch option"),
        (["--slurm-option", "arr=0-9"], "--array cannot be set"),
        (["--slurm", 0], "at least 1"),
        (["--shard", "0/2"], "cannot go with --shard"),
        (["--objects", 45], "objects"),
        (["--denoise"], "no denoiser"),
        (["--pairs", 5_000_000, "--size", 4096], "GB free"),
        (["--out", "100%j"], "cannot log to"),
    ],
)
def test_a_bad_command_submits_and_claims_nothing(cluster, options, complaint, tmp_path, monkeypatch, ovt_command):
    monkeypatch.chdir(tmp_path)
    result = ovt_command("render", *SMALL, "--out", "ovt", "--slurm", 2, *HELD, *options)
    assert result.exit_code and complaint in result.stderr and result.stderr.count("Error:") == 1
    assert not queue() and not (tmp_path / "ovt").exists()


def test_a_folder_of_another_recipe_is_refused(cluster, labels, ovt_command):
    result = ovt_command("render", *SMALL, "--out", labels, "--slurm", 2, *HELD)
    assert result.exit_code == 1 and "another recipe" in result.stderr and not queue()


def test_a_machine_without_slurm(tmp_path, monkeypatch, ovt_command):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = ovt_command("render", *SMALL, "--out", tmp_path / "ovt", "--slurm", 2)
    assert result.exit_code == 1 and "sbatch is not on the PATH" in result.stderr
    assert "goes with --slurm" in ovt_command("render", *HELD).stderr


def test_the_tasks_of_an_srun_train_one_model_together(cluster, tmp_path):
    from baselines import checkpoints

    ovt.render(ovt.Plan(pairs=5, engine="analytic"), tmp_path / "data", quiet=True)
    train = [sys.executable, "-m", "baselines", "train", "state-reader", "--data", tmp_path / "data", "--device=cpu"]
    subprocess.run(
        ["srun", "--ntasks-per-node=2", "--nodes=1", *train, "--steps=1", "--set=batch=2", "--out", tmp_path / "run"],
        env={**os.environ, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_ports()[0])},  # the node has no address
        check=True,
        timeout=300,
    )
    assert checkpoints.read(tmp_path / "run" / checkpoints.WEIGHTS)[0].compute[0]["processes"] == 2


def test_the_examples_of_the_docs(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TASK_INDEX", "0")
    shrink_datasets(monkeypatch)
    run_page("docs/clusters.md", places=[("/shared/me", str(tmp_path))])
    assert not list(ovt.find_problems(tmp_path / "ovt"))
