# make faults FAULT_ARGS='--most 50 record summary'; see tests/faults/run.
FAULT_TOOLS := $(BUILD)/tests/faults/inject $(BUILD)/tests/faults/failing_malloc.so \
               $(BUILD)/tests/faults/served

$(BUILD)/tests/faults/inject: $(BUILD)/obj/tests/faults/inject.o
	$(call announce,link)
	$(Q)$(LINK)

$(BUILD)/obj/tests/faults/failing_malloc.o: EXTRA_CFLAGS += -fPIC
$(BUILD)/tests/faults/failing_malloc.so: $(BUILD)/obj/tests/faults/failing_malloc.o
	$(call announce,link)
	$(Q)$(LINK) -shared

$(BUILD)/tests/faults/served: $(BUILD)/obj/tests/faults/served.o $(BUILD)/obj/libweft-debug.o \
        $(WEFT_ARCHIVES)
	$(call announce,link)
	$(Q)$(LINK) $(RUNTIME_LIBS) $(DEBUG_LIBS)

.PHONY: faults
faults: $(FAULT_TOOLS) $(CLI) $(BUILD)/tests/programs/tour
	@tests/faults/run --build $(BUILD) $(FAULT_ARGS)
