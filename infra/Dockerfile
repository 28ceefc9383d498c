# One image for Airflow, its workers and MLflow. Build it from the repository's root.
FROM python:3.14-slim-bookworm

# torch's CPU build is a tenth of the size of PyPI's. For CUDA, give https://pypi.org/simple.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu

COPY constraints.txt /source/
RUN pip install --no-cache-dir --no-deps --constraint /source/constraints.txt --index-url "$TORCH_INDEX" torch

COPY pyproject.toml README.md /source/
COPY dags /source/dags
COPY plugins /source/plugins
COPY mlflow /source/mlflow
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[cluster]"

RUN useradd --create-home nodebench
USER nodebench
WORKDIR /home/nodebench
ENV AIRFLOW_HOME=/home/nodebench/airflow NUMBA_CACHE_DIR=/home/nodebench/numba
