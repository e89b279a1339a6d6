# make bench-cli BENCH_ARGS='--shapes crowd log-pods --commands summary --repeats 3'
$(BUILD)/bench/cli-inputs: $(wildcard tests/bench/cli/*.go)
	$(call announce,go  )
	$(Q)cd tests/bench/cli && $(CURDIR)/scripts/with-go go build -o $(abspath $@) .

BENCHES += bench-cli
.PHONY: bench-cli
bench-cli: $(CLI) $(BUILD)/bench/cli-inputs $(BUILD)/bench/workloads
	@tests/bench/cli/run --weft $(CLI) --inputs $(word 2,$^) --workloads $(word 3,$^) $(BENCH_ARGS)
