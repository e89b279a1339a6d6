# The planted causes with their healthy twins, and each command's time beside pprof's. It needs a
# quiet host. BENCH_TRACES picks other traces to time.
BENCHES += bench-answers
.PHONY: bench-answers
bench-answers: $(CLI) $(BUILD)/tests/programs/planted $(or $(BENCH_TRACES),$(BUILD)/bench/nethttp.trace $(BUILD)/bench/traced.trace)
	@BUILD=$(abspath $(BUILD)) tests/bench/answers $(filter-out $(CLI) %/planted,$^)
	@BUILD=$(abspath $(BUILD)) scripts/with-go tests/bench/planted/run sick healthy
