# Workers from Grid Engine. Copy this file, fit it to your site, and then:
#
#     distrec submit sge.yaml models/ scenes/ -o run/
#
# docs/clusters.md describes every key.
system: sge

# Jobs of workers: a fixed number, or MIN:MAX to follow the work that is left. A job that ends is replaced.
jobs: 1:16

# What each job uses.
cores: 16
memory: 32GB
walltime: 02:00:00    # hours:minutes:seconds
# queue: all.q
# account: my-project # the project, as in -P

# Every site has its own names for cores and memory, so these lines ask for them. "qconf -spl" lists the parallel
# environments; choose one that keeps a job on one node. Memory is counted per core.
directives:
  - -pe smp 16
  - -l m_mem_free=2G

# The job that runs the driver and the scheduler. Before its wall time is up, it hands the run on to a new job.
driver:
  walltime: 24:00:00
  directives:
    - -pe smp 2
    - -l m_mem_free=4G

# interface: ib0      # the network between the nodes, if it is not the default route
# prologue:           # shell lines that every job runs first; Grid Engine does not pass your environment on
#   - module load python/3.11
