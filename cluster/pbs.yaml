# Workers from PBS Professional or OpenPBS. Copy this file, fit it to your site, and then:
#
#     distrec submit pbs.yaml models/ scenes/ -o run/
#
# Its job scripts have not been tried on a real PBS: read one first, with --dry-run.
# docs/clusters.md describes every key.
system: pbs

# Jobs of workers: a fixed number, or MIN:MAX to follow the work that is left. A job that ends is replaced.
jobs: 1:16

# What each job asks for, as "select=1:ncpus=16:mem=30GB".
cores: 16
memory: 32GB
walltime: 02:00:00    # hours:minutes:seconds
# queue: workq
# account: my-project
# directives:         # more #PBS lines
#   - -l place=pack

# The job that runs the driver and the scheduler. Before its wall time is up, it hands the run on to a new job.
driver:
  walltime: 24:00:00

# interface: ib0      # the network between the nodes, if it is not the default route
# prologue:           # shell lines that every job runs first; PBS does not pass your environment on
#   - module load python/3.11
