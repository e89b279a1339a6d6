WORKLOADS := $(BUILD)/bench/workloads
PRODUCTS  += $(WORKLOADS)

$(WORKLOADS): $(call objects,$(call sources,tests/bench/workloads)) $(STATIC_LIBRARY)
	$(call announce,link)
	$(Q)$(LINK) $(RUNTIME_LIBS)

$(BUILD)/bench/go-workloads: $(wildcard tests/bench/peers/*)
	$(call announce,go  )
	$(Q)cd tests/bench/peers && $(CURDIR)/scripts/with-go go build -o $(abspath $@) .

# make bench-runtime BENCH_ARGS='--repeats 3 --procs 16 --scale 0.1 yield spawn'
BENCHES += bench-runtime bench-wide bench-tracing
.PHONY: bench-runtime bench-wide bench-tracing
bench-runtime bench-wide bench-tracing: bench-%: $(WORKLOADS) $(BUILD)/bench/go-workloads
	@tests/bench/compare $* $^ $(BENCH_ARGS)
