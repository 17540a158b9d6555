"""The files in cluster/, and what is said of wrong ones."""

from pathlib import Path

import pytest
import yaml

from distrec import DistrecError
from distrec.cli.submit import parse_as_run
from distrec.pipeline.cluster_files import read_cluster_file
from distrec.pipeline.job_scripts import DriverJob

EXAMPLES = Path(__file__).parents[2] / "cluster"
LEAST = {"system": "slurm", "jobs": "2", "cores": "4", "memory": "8GB", "walltime": "1:30:00"}


def read(folder, **changes):
    path = folder / "cluster.yaml"
    path.write_text("".join(f"{key}: {value}\n" for key, value in (LEAST | changes).items()))
    return read_cluster_file(str(path))


@pytest.mark.parametrize(
    ("system", "lines"),
    [
        ("slurm", ["#SBATCH --cpus-per-task=2", "#SBATCH -t 24:00:00", "#SBATCH -p normal", "#SBATCH -A my-project"]),
        ("pbs", ["#PBS -l select=1:ncpus=2:mem=7630MB", "#PBS -l walltime=24:00:00", "#PBS -A my-project"]),
        ("sge", ["#$ -pe smp 2", "#$ -l h_rt=24:00:00", "#$ -q all.q", "#$ -P my-project"]),
        ("lsf", ["#BSUB -n 2", "#BSUB -W 24:00", '#BSUB -P "my-project"', '#BSUB -R "select[avx2]"']),
    ],
)
def test_each_example_gives_a_script_with_all_its_options_switched_on(tmp_path, system, lines):
    pytest.importorskip("dask_jobqueue")
    text = (EXAMPLES / f"{system}.yaml").read_text()
    assert read_cluster_file(str(EXAMPLES / f"{system}.yaml")).jobs == (1, 16)
    for option in ("queue:", "account:", "directives:", "interface:", "prologue:", "  - "):
        text = text.replace(f"\n# {option}", f"\n{option}")
    (tmp_path / "all.yaml").write_text(text)
    script = DriverJob(read_cluster_file(str(tmp_path / "all.yaml")), str(tmp_path / "run"), []).script
    assert {*lines, "module load python/3.11"} <= set(script.splitlines())


def test_the_kubernetes_recipe_calls_run_as_it_is_called():
    *_, job = yaml.safe_load_all((EXAMPLES / "kubernetes" / "distrec.yaml").read_text())
    program, command, *arguments = job["spec"]["template"]["spec"]["containers"][0]["command"]
    assert (program, command) == ("distrec", "run")
    assert parse_as_run(arguments)["scheduler"] == "tcp://distrec-scheduler:8786"


def test_times_and_ranges_are_not_taken_for_numbers_in_base_60(tmp_path):
    file = read(tmp_path, jobs="1:20")
    assert (file.jobs, file.worker.walltime, file.processes) == ((1, 20), "1:30:00", 4)


@pytest.mark.parametrize(
    ("system", "walltime", "seconds"),
    [
        ("slurm", "90", 5400),
        ("slurm", "90:30", 5430),
        ("slurm", "1-2", 93600),
        ("slurm", "1-0:30", 88200),
        ("pbs", "90", 90),
        ("pbs", "1:30:00", 5400),
        ("lsf", "90", 5400),
        ("lsf", "24:00", 86400),
    ],
)
def test_a_wall_time_is_read_as_its_queue_reads_it(tmp_path, system, walltime, seconds):
    assert read(tmp_path, system=system, walltime=walltime).driver_seconds == seconds


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"wall_time": "1:00"}, "unknown key 'wall_time'; did you mean 'walltime'"),
        ({"driver": "{core: 1}"}, "driver: unknown key 'core'"),
        ({"cores": ""}, "'cores' is missing"),
        ({"system": "condor"}, "system must be one of slurm, pbs, sge, lsf"),
        ({"system": "sge"}, "-pe smp 4"),
        ({"jobs": "5:2"}, "jobs must be"),
        ({"jobs": "0"}, "jobs must be"),
        ({"memory": "16"}, "memory must be a size with its unit"),
        ({"walltime": "2 hours"}, "walltime must be"),
        ({"processes": "3"}, "divides the 4 cores"),
        ({"queue": '"a\\nb"'}, "queue must be one line"),
    ],
)
def test_refusals_name_the_file_and_the_key(tmp_path, change, message):
    with pytest.raises(DistrecError, match=f"cluster.yaml.*{message}"):
        read(tmp_path, **change)
