BENCHES += bench-kvserver
.PHONY: bench-kvserver
bench-kvserver: $(BUILD)/samples/kvserver
	@BUILD=$(abspath $(BUILD)) tests/bench/kvserver
