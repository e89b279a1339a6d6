RUNS ?= 200

.PHONY: stress
stress: $(filter $(BUILD)/tests/stress/%,$(SELECTED_TESTS))
	@tests/stress/repeat $(RUNS) $^
