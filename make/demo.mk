DEMO_SURVEY := build/demo-survey

.PHONY: demo-survey

demo-survey: $(DEMO_SURVEY)/survey.toml $(ENV) ## Clean a small simulated survey, offline, and write its report
	$(BIN)/evensky run $< --out $(DEMO_SURVEY)/results

$(DEMO_SURVEY)/survey.toml: | $(ENV)
	$(BIN)/evensky example $(DEMO_SURVEY)
