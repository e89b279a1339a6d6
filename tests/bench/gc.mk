# make bench-gc BENCH_ARGS='pauses interfaces'
BENCHES += bench-gc
.PHONY: bench-gc
bench-gc: $(BUILD)/bench/workloads $(BUILD)/bench/go-workloads
	@tests/bench/compare-gc $^ $(BENCH_ARGS)
