# The targets are `cpu` and `cuda`. Build from the project's root; see docs/docker.md.

# Any Debian 12 image will do, such as one made by debootstrap.
ARG BASE=docker.io/library/debian:12.11-slim
# The stages that hold the dependencies. Name an image built from one earlier to copy only the source again.
ARG CPU_ENVIRONMENT=cpu-environment
ARG CUDA_ENVIRONMENT=cuda-environment


FROM ${BASE} AS cpu-environment
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates libgfortran5 libgomp1 make python3 python3-venv \
        latexmk lmodern texlive-fonts-recommended texlive-latex-base texlive-latex-recommended \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 evensky \
    && install --directory --owner evensky --group evensky /evensky /evensky/data
# The Makefile takes its environment from VENV.
ENV VENV=/opt/venv PATH=/opt/venv/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8
COPY requirements.txt /opt/
RUN python3 -m venv $VENV && pip install --no-cache-dir --no-deps --requirement /opt/requirements.txt
WORKDIR /evensky
CMD ["make", "help"]


FROM ${CPU_ENVIRONMENT} AS cuda-environment
COPY docker/requirements-cuda.txt /opt/
RUN pip install --no-cache-dir --constraint /opt/requirements.txt --constraint /opt/requirements-cuda.txt \
        "tensorflow[and-cuda]"
# TensorFlow would otherwise take the whole card, and leave none to the other jobs of `make -j`.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility TF_FORCE_GPU_ALLOW_GROWTH=true


FROM ${CUDA_ENVIRONMENT} AS cuda
COPY --chown=evensky:evensky . .
RUN pip install --quiet --no-cache-dir --no-deps --requirement requirements.txt --editable . \
    && touch $VENV/.installed
USER evensky
VOLUME /evensky/data


FROM ${CPU_ENVIRONMENT} AS cpu
COPY --chown=evensky:evensky . .
RUN pip install --quiet --no-cache-dir --no-deps --requirement requirements.txt --editable . \
    && touch $VENV/.installed
USER evensky
VOLUME /evensky/data
