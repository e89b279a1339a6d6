BENCHES += bench-ring
.PHONY: bench-ring
bench-ring: $(BUILD)/samples/kvserver
	@BUILD=$(abspath $(BUILD)) tests/bench/ring
