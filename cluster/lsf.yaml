# Workers from LSF. Copy this file, fit it to your site, and then:
#
#     distrec submit lsf.yaml models/ scenes/ -o run/
#
# Its job scripts have not been tried on a real LSF: read one first, with --dry-run.
# docs/clusters.md describes every key.
system: lsf

# Jobs of workers: a fixed number, or MIN:MAX to follow the work that is left. A job that ends is replaced.
jobs: 1:16

# What each job asks for.
cores: 16
memory: 32GB          # becomes -M, in the unit that your lsf.conf sets
walltime: 02:00       # hours:minutes
# queue: normal
# account: my-project # the project, as in -P
# directives:         # more #BSUB lines
#   - -R "select[avx2]"

# The job that runs the driver and the scheduler. Before its wall time is up, it hands the run on to a new job.
driver:
  walltime: 24:00

# interface: ib0      # the network between the nodes, if it is not the default route
# prologue:           # shell lines that every job runs first
#   - module load python/3.11
