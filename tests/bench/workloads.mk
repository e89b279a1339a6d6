WORKLOADS := $(BUILD)/bench/workloads
PRODUCTS  += $(WORKLOADS)

$(WORKLOADS): $(call objects,$(call sources,tests/bench/workloads)) $(STATIC_LIBRARY)
	$(call announce,link)
	$(Q)$(LINK) $(RUNTIME_LIBS)

$(BUILD)/bench/go-workloads: $(wildcard tests/bench/peers/*)
	$(call announce,go  )
	$(Q)cd tests/bench/peers && $(CURDIR)/scripts/with-go go build -o $(abspath $@) .

# make bench-runtime BENCH_ARGS='--repeats 3 --procs 16 --scale 0.1 yield spawn'
BESIDE_GO := bench-runtime bench-sizes bench-wide bench-tracing
BENCHES   += $(BESIDE_GO) bench-hooks
.PHONY: $(BESIDE_GO) bench-hooks
$(BESIDE_GO): bench-%: $(WORKLOADS) $(BUILD)/bench/go-workloads
	@tests/bench/compare $* $^ $(BENCH_ARGS)

# What the tracer's hooks cost while it is off.
bench-hooks: $(WORKLOADS)
	@$(MAKE) BUILD=$(BUILD)/hookless CPPFLAGS=-DWITHOUT_TRACE_HOOKS $(BUILD)/hookless/bench/workloads
	@tests/bench/compare hooks $< $(BUILD)/hookless/bench/workloads --repeats 30 --scale 0.25 $(BENCH_ARGS)
