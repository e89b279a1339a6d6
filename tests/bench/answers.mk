# The planted causes with their healthy twins. It needs a quiet host.
BENCHES += bench-answers
.PHONY: bench-answers
bench-answers: $(CLI) $(BUILD)/tests/programs/planted
	@BUILD=$(abspath $(BUILD)) scripts/with-go tests/bench/planted/run sick healthy
