# The replication of Rezaie et al. 2021: see docs/replication.md. `evensky replicate rules` writes a rule for
# each file, from the config.
DEMO_CONFIG := configs/demo.toml
CONFIG := $(if $(filter build/demo/%,$(MAKECMDGOALS)),$(DEMO_CONFIG),configs/dr16.toml)
MOCKS :=
ENGINE :=
TIER :=

replication_groups := all data templates train diagnostics spectra mocks figures tables paper catalogue \
	tier-offline tier-data tier-mocks
replication_files := data/% figures/% tables/% paper/% catalogue/% build/demo/% build/dr16/% %.npz %.pdf %.tex
replication_options = $(CONFIG)$(if $(MOCKS), --mocks $(MOCKS))$(if $(ENGINE), --engine $(ENGINE))
# The demo is made of many small steps, so it runs two at a time unless -j says otherwise.
make_demo = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j2) CONFIG=$(DEMO_CONFIG)

.PHONY: $(replication_groups) plan demo regression FORCE

plan: $(ENV) ## Estimate the download, disk and core-hours of `make all`
	@$(BIN)/evensky replicate plan $(replication_options)

demo: $(ENV) ## `make all` on a small simulated survey, offline, into build/demo
	+@$(make_demo) all

all: ## Replicate Rezaie et al. 2021 from the public files (MOCKS=N is cheaper)
	@tail -n 3 $(VERDICT)
	@echo "The report is $(REPORT). $(NO_PDF)"

data: ## Download and check the inputs, apart from the mocks
templates: ## Make the imaging templates
train: ## Fit the selection function, in every variant
diagnostics: ## Measure the null tests of the data
spectra: ## Measure the power spectra of the data
mocks: ## Fetch, reduce and drop the mocks, one at a time
figures: ## Draw the 13 figures (or one: make figures/fig08.pdf)
tables: ## Write both tables
catalogue: ## Write the catalogues with the network's weights

paper: ## Write the report, as PDF and HTML
	@echo "The report is $(REPORT). $(NO_PDF)"

regression: $(ENV) $(filter all demo,$(MAKECMDGOALS)) ## Check against the published values (TIER=data or mocks builds that tier first)
	+@$(make_demo) MOCKS= ENGINE= tier-offline
	$(if $(filter-out offline,$(TIER)),+@$(MAKE) --no-print-directory tier-$(TIER))
	@$(BIN)/evensky replicate regression $(replication_options) --offline $(DEMO_CONFIG) \
		$(addprefix --require ,$(sort offline $(TIER) $(if $(filter mocks,$(TIER)),data)))

ifneq ($(filter $(replication_groups) $(replication_files),$(MAKECMDGOALS)),)
STEP = $(BIN)/evensky replicate step $(replication_options)
replication_rules := build/rules/$(subst /,_,$(CONFIG))-$(MOCKS)-$(ENGINE).mk
include $(replication_rules)

# Make starts again after it has changed a file that it includes. Once is enough.
$(replication_rules): $(ENV) $(if $(MAKE_RESTARTS),,FORCE)
	@$(BIN)/evensky replicate rules $(replication_options) --out $@ $(MAKECMDGOALS)
endif
