# Every tests/**/NAME_test.c is a Check program and every NAME_test.sh a script. A C file under
# tests/programs/ is a program on the runtime for the scripts to run.
#
#   make test T=chan     runs the tests whose path holds "chan"
TEST_SOURCES  := $(filter %_test.c,$(call sources,tests))
TEST_BINARIES := $(TEST_SOURCES:%.c=$(BUILD)/%)
TEST_SCRIPTS  := $(sort $(shell find tests -name '*_test.sh'))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(call sources,tests/programs))
TEST_SUPPORT  := $(BUILD)/obj/test-support.a

$(TEST_SUPPORT): $(call objects,$(call sources,tests/support))
$(BUILD)/obj/tests/%.o: PACKAGES = $(CLI_PACKAGES) check

# Tests of the analyzer and the formats do not link the runtime, which interposes libc calls.
ANALYZER_TESTS := $(foreach t,$(TEST_BINARIES),$(if $(filter analyzer formats,$(subst /, ,$(t))),$(t)))
RUNTIME_TESTS  := $(filter-out $(ANALYZER_TESTS),$(TEST_BINARIES))

$(ANALYZER_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(TEST_SUPPORT) $(ANALYZER_ARCHIVE) $(TRACER_ARCHIVE) $(FORMATS_ARCHIVE)
	$(call announce,link)
	$(Q)$(LINK) $(CLI_LIBS) $(call pkg_libs,check)

$(RUNTIME_TESTS) $(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(TEST_SUPPORT) $(WEFT_ARCHIVES)
	$(call announce,link)
	$(Q)$(LINK) $(RUNTIME_LIBS) $(CLI_LIBS) $(call pkg_libs,check) $(EXTRA_LIBS)

SELECTED_TESTS := $(foreach t,$(TEST_BINARIES) $(TEST_SCRIPTS),$(if $(T),$(if $(findstring $(T),$(t)),$(t)),$(t)))

.PHONY: test test-programs
test-programs: $(TEST_BINARIES) $(TEST_PROGRAMS)

test: $(filter $(BUILD)/%,$(SELECTED_TESTS)) $(if $(filter %.sh,$(SELECTED_TESTS)),all $(TEST_PROGRAMS))
	@BUILD=$(abspath $(BUILD)) tests/run $(SELECTED_TESTS)

include $(wildcard tests/*/*.mk)

# One benchmark at a time, and each even if an earlier one could not run.
.PHONY: bench
bench: all
	@$(MAKE) -j1 -k $(BENCHES)
