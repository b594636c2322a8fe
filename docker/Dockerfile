# Build from the repository's root: docker build -f docker/Dockerfile -t txsift .
FROM python:3.14-slim-trixie AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
RUN uv venv /opt/txsift
ENV VIRTUAL_ENV=/opt/txsift UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1

# The libraries first, so that a change to the code reuses their layer. The lock only fixes
# versions: torch's CPU build then leaves out gigabytes of CUDA.
COPY pyproject.toml requirements.lock ./
RUN uv pip install --torch-backend cpu --constraints requirements.lock \
    --requirements pyproject.toml --extra cluster
# DGL has no build for this Python, but its wheel for 3.11 runs on it.
RUN uv pip install --python-version 3.11 --no-deps dgl==1.1.3
COPY . .
RUN uv pip install --no-deps .

FROM python:3.14-slim-trixie
# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 txsift \
    && install --directory --owner txsift --group txsift /workspace /prefect
COPY --from=build /opt/txsift /opt/txsift
ENV PATH=/opt/txsift/bin:$PATH \
    TXSIFT_WORKSPACE=/workspace \
    PREFECT_HOME=/prefect \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    DO_NOT_TRACK=1 \
    PYTHONUNBUFFERED=1
USER 1000
WORKDIR /workspace
CMD ["txsift", "serve"]
