# make bench-reader BENCH_TRACES='a.trace b.trace'     times other traces than the two made here
BENCH_TRACES ?= $(BUILD)/bench/nethttp.trace $(BUILD)/bench/traced.trace

$(BUILD)/bench/nethttp.trace:
	$(call announce,go  )
	$(Q)cd $(@D) && $(CURDIR)/scripts/with-go go test -run '^$$' -bench ClientServerParallel \
	    -benchtime 30000x -trace $(abspath $@) net/http >/dev/null 2>&1

$(BUILD)/bench/traced.trace: $(wildcard tests/interop/traced/*)
	$(call announce,go  )
	$(Q)cd tests/interop/traced && $(CURDIR)/scripts/with-go go run . -o $(abspath $@) -pause 0 -bytes 55000000

BENCHES += bench-reader
.PHONY: bench-reader
bench-reader: $(CLI) $(BENCH_TRACES)
	@scripts/with-go tests/bench/cli/run --weft $(CLI) --go --repeats 3 --traces $(BENCH_TRACES)
