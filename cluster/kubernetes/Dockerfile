# One image for the driver, the scheduler and the workers, which must all have the same distrec.
# From the root of the checkout: docker build -f cluster/kubernetes/Dockerfile -t YOUR_REGISTRY/distrec .
FROM python:3.12-slim
COPY pyproject.toml README.md LICENSE /source/
COPY distrec /source/distrec
RUN pip install --no-cache-dir "/source[s3]" && useradd --create-home --uid 1000 distrec
USER 1000
ENV OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1
