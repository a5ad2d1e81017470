# The replication in a container: see docs/docker.md.
DOCKER ?= docker
DOCKER_BUILD_OPTIONS ?=
DOCKER_RUN_OPTIONS ?=
# 1 if this machine has an NVIDIA card. GPU=0 overrides it.
GPU ?= $(shell nvidia-smi --list-gpus >/dev/null 2>&1 && echo 1)

docker_gpu = $(filter 1,$(GPU))
docker_target = $(if $(docker_gpu),cuda,cpu)
docker_folders := build catalogue data figures paper tables
docker_build = $(DOCKER) build --file docker/Dockerfile --target $(1) --tag evensky:$(1) $(DOCKER_BUILD_OPTIONS) .
docker_mirror = $(if $(findstring ://,$(EVENSKY_MIRROR)),--env EVENSKY_MIRROR,\
	--mount type=bind,source="$$(realpath "$$EVENSKY_MIRROR")",target=/mirror,readonly --env EVENSKY_MIRROR=/mirror)
# As the caller, who then owns the results. Compiled kernels are kept in HOME, so they last between runs.
docker_run = mkdir -p $(docker_folders) build/home && \
	$(DOCKER) run --rm --init --user "$$(id -u):$$(id -g)" --env USER=evensky --env HOME=/evensky/build/home \
	$(foreach folder,$(docker_folders),--volume "$$PWD/$(folder)":/evensky/$(folder)) $(DOCKER_RUN_OPTIONS)

.PHONY: docker-all docker-demo docker-lock

docker-all: ## `make all` in Docker; with a GPU, in the CUDA image and with Keras
	$(call docker_build,$(docker_target))
	$(docker_run) $(if $(EVENSKY_MIRROR),$(docker_mirror)) $(if $(docker_gpu),--gpus all) evensky:$(docker_target) \
		make all $(if $(docker_gpu),ENGINE=keras) $(if $(MOCKS),MOCKS=$(MOCKS))

docker-demo: ## `make demo` in Docker
	$(call docker_build,cpu)
	$(docker_run) evensky:cpu make demo

# Run it after `make lock` has changed TensorFlow's version.
docker-lock:
	uv pip compile --quiet pyproject.toml --extra cuda --constraint requirements.txt --python-version 3.11 \
		--python-platform linux --no-header --no-annotate | grep '^nvidia-' > docker/requirements-cuda.new
	mv docker/requirements-cuda.new docker/requirements-cuda.txt
