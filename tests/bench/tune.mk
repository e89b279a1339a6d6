# How well `weft tune` predicts real reruns. BENCH_ARGS=--fitted takes the programs that the model
# was fitted on, in place of those whose errors are published.
BENCHES += bench-tune
.PHONY: bench-tune
bench-tune: $(CLI) $(BUILD)/samples/cache $(BUILD)/samples/kvserver $(BUILD)/bench/workloads
	@scripts/with-go tests/bench/tune/predict.py --build $(BUILD) --work $(BUILD)/bench/tune $(BENCH_ARGS)
