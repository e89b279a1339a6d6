# Every tests/fuzz/NAME_fuzz.c is a libFuzzer target, built with ASan and UBSan. Its first inputs
# come from the script tests/fuzz/NAME.seeds, if there is one. What it learns stays under
# $(BUILD)/fuzz/corpus, and an input that fails is saved as $(BUILD)/fuzz/NAME-crash-*.
#
#   make fuzz                                       a short seeded run of each
#   make fuzz-trace FUZZ_ARGS=-max_total_time=1200  one of them, for longer
FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_ARGS  ?= -seed=1 -runs=$(FUZZ_RUNS)
FUZZ_RUNS  := 3000

fuzz-trace fuzz-container: FUZZ_RUNS := 1500
fuzz-tune: FUZZ_RUNS := 150

$(FUZZ_NAMES:%=$(BUILD)/fuzzers/%): $(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%_fuzz.o \
        $(TEST_SUPPORT) $(ANALYZER_ARCHIVE) $(TRACER_ARCHIVE) $(FORMATS_ARCHIVE)
	$(call announce,link)
	$(Q)$(LINK) -fsanitize=fuzzer $(CLI_LIBS) $(EXTRA_LIBS)

.PHONY: fuzz fuzzers $(FUZZ_NAMES:%=fuzz-%)
fuzz: $(FUZZ_NAMES:%=fuzz-%)

fuzzers:
	@$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang OPT=-O1 SANITIZE=address,undefined,fuzzer-no-link \
	    $(FUZZ_NAMES:%=$(FUZZ_BUILD)/fuzzers/%)

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: fuzzers $(CLI) \
        $(addprefix $(BUILD)/tests/programs/,build_trace tour traced)
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	@$(if $(wildcard tests/fuzz/$*.seeds),BUILD=$(BUILD) tests/fuzz/$*.seeds $(FUZZ_BUILD)/corpus/$*)
	@G_SLICE=always-malloc G_DEBUG=fatal-warnings $(FUZZ_BUILD)/fuzzers/$* -verbosity=0 \
	    -print_final_stats=1 -close_fd_mask=3 -timeout=60 -artifact_prefix=$(FUZZ_BUILD)/$*- \
	    $(FUZZ_ARGS) $(FUZZ_BUILD)/corpus/$*

$(BUILD)/fuzzers/settings: $(call objects,runtime/base/settings.c)
