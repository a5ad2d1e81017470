# Photometric redshifts for quasars: see docs/photoz.md.
.PHONY: photoz photoz-demo

PHOTOZ_OUT ?= build/photoz
PHOTOZ_DATA ?= data
PHOTOZ_MANIFEST ?= data_manifest.txt
# Options for `evensky photoz train`, such as --preset kunsagi2022.
PHOTOZ_TRAIN ?=
# Files of your own, in place of the downloads. The reference and its randoms are for the clustering check.
PHOTOZ_STRIPS ?=
PHOTOZ_SPECTRA ?=
PHOTOZ_REFERENCE ?=
PHOTOZ_RANDOMS ?=

photoz_command = $(BIN)/evensky photoz
photoz_download = --manifest $(PHOTOZ_MANIFEST) --data $(PHOTOZ_DATA) '*wise-ps1-strm*'
# The user's file $(1), or else the path of the manifest's file $(2), which is fetched if need be.
photoz_input = $(or $(1),$$($(BIN)/evensky download $(PHOTOZ_MANIFEST) $(2) --out $(PHOTOZ_DATA)))
photoz_lss = eBOSS_QSO_clustering_$(1)-NGC-vDR16.fits

photoz: $(PHOTOZ_OUT)/pz.hdf5 $(PHOTOZ_OUT)/clustering/clustering.json ## Redshifts for the WISE-PS1-STRM quasars (large downloads)

photoz-demo: $(ENV) ## The same steps on simulated quasars, offline, then `evensky run` on the result
	$(MAKE) --no-print-directory photoz PHOTOZ_OUT=build/photoz-demo \
		PHOTOZ_STRIPS=$(photoz_demo)/strip.fits PHOTOZ_SPECTRA=$(photoz_demo)/spectra.fits \
		PHOTOZ_REFERENCE=$(photoz_demo)/spectra.fits PHOTOZ_RANDOMS=$(photoz_demo)/randoms.fits
	$(BIN)/evensky run $(photoz_demo)/survey.toml --out build/photoz-demo/survey

photoz_demo = build/photoz-demo/inputs
photoz-demo: $(photoz_demo)/survey.toml

$(photoz_demo)/survey.toml: | $(ENV)
	$(photoz_command) simulate --out $(@D)

# A record of a step's options, rewritten only when they change, so that the step is then run again.
photoz_options_candidates = $(PHOTOZ_STRIPS) $(PHOTOZ_MANIFEST)
photoz_options_match = $(PHOTOZ_SPECTRA)
photoz_options_train = $(PHOTOZ_TRAIN)
photoz_options_clustering = $(PHOTOZ_REFERENCE) $(PHOTOZ_RANDOMS)
.PHONY: photoz_always
$(PHOTOZ_OUT)/.options-%: photoz_always
	@mkdir -p $(@D); printf '%s\n' $(photoz_options_$*) | cmp -s - $@ || printf '%s\n' $(photoz_options_$*) > $@

$(PHOTOZ_OUT)/candidates.fits: $(wildcard $(PHOTOZ_STRIPS)) $(PHOTOZ_OUT)/.options-candidates | $(ENV)
	$(photoz_command) candidates $(or $(PHOTOZ_STRIPS),$(photoz_download)) --out $@

$(PHOTOZ_OUT)/training.fits: $(PHOTOZ_OUT)/candidates.fits $(PHOTOZ_SPECTRA) $(PHOTOZ_OUT)/.options-match
	spectra=$(call photoz_input,$(PHOTOZ_SPECTRA),DR16Q_v4.fits) && \
	$(photoz_command) match $< "$$spectra" --out $@

$(PHOTOZ_OUT)/model/model.json: $(PHOTOZ_OUT)/training.fits $(PHOTOZ_OUT)/.options-train
	$(photoz_command) train $< --redshift Z_SPEC --out $(@D) $(PHOTOZ_TRAIN)

$(PHOTOZ_OUT)/redshifts.fits: $(PHOTOZ_OUT)/model/model.json $(PHOTOZ_OUT)/candidates.fits
	$(photoz_command) predict $(<D) $(PHOTOZ_OUT)/candidates.fits --out $@

$(PHOTOZ_OUT)/pz.hdf5: $(PHOTOZ_OUT)/redshifts.fits
	$(photoz_command) export $< --out $@

$(PHOTOZ_OUT)/clustering/clustering.json: $(PHOTOZ_OUT)/redshifts.fits $(PHOTOZ_REFERENCE) $(PHOTOZ_RANDOMS) \
		$(PHOTOZ_OUT)/.options-clustering
	reference=$(call photoz_input,$(PHOTOZ_REFERENCE),$(call photoz_lss,data)) && \
	randoms=$(call photoz_input,$(PHOTOZ_RANDOMS),$(call photoz_lss,random)) && \
	$(photoz_command) clustering $< "$$reference" "$$randoms" --out $(@D)
