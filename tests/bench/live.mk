$(BUILD)/bench/go-profiled: tests/bench/peers/live/main.go
	$(call announce,go  )
	$(Q)cd $(<D) && $(CURDIR)/scripts/with-go go build -o $(abspath $@) .

BENCHES += bench-live
.PHONY: bench-live
bench-live: $(BUILD)/tests/programs/profiled $(BUILD)/bench/go-profiled
	@tests/bench/live $^ $(BENCH_ARGS)
