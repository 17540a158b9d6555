# Workers from SLURM. Copy this file, fit it to your site, and then:
#
#     distrec submit slurm.yaml models/ scenes/ -o run/
#
# docs/clusters.md describes every key.
system: slurm

# Jobs of workers: a fixed number, or MIN:MAX to follow the work that is left. A job that ends is replaced.
jobs: 1:16

# What each job asks for.
cores: 16
memory: 32GB          # 2 GB a core serves photographs from any camera
walltime: 02:00:00    # [days-]hours:minutes:seconds; short jobs start sooner, and their end loses little
# queue: normal       # the partition
# account: my-project
# directives:         # more #SBATCH lines
#   - --constraint=avx2

# The job that runs the driver and the scheduler. Before its wall time is up, it hands the run on to a new job.
driver:
  walltime: 24:00:00

# interface: ib0      # the network between the nodes, if it is not the default route
# prologue:           # shell lines that every job runs first
#   - module load python/3.11
