# Run these in the environment that Crucible is installed in.
.PHONY: paper record
STUDY ?= mine
RECORD_OPTIONS = $(if $(MINUTES),--minutes $(MINUTES)) $(if $(filter 1,$(ALLOW_CODE)),--allow-code) \
	$(if $(filter 1,$(REGRADE)),--regrade)

paper:
	dvc repro --force

record:
	crucible record $(STUDY) $(strip $(RECORD_OPTIONS))
	@if grep -q ' cassettes/$(STUDY): ' dvc.yaml; then dvc commit --force cassettes/$(STUDY); fi
