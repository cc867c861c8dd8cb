# Run these in the environment that Crucible is installed in.
.PHONY: paper record

paper:
	dvc repro --force

record:
	crucible record mine $(if $(MINUTES),--minutes $(MINUTES)) $(if $(filter 1,$(ALLOW_CODE)),--allow-code)
	dvc commit --force record-mine
