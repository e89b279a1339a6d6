# make soak SOAK_ARGS='--seconds 120'
.PHONY: soak
soak: $(CLI) $(BUILD)/samples/kvserver
	@tests/soak/kvserver --build $(BUILD) $(SOAK_ARGS)
