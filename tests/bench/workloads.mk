WORKLOADS := $(BUILD)/bench/workloads
PRODUCTS  += $(WORKLOADS)

$(WORKLOADS): $(call objects,$(call sources,tests/bench/workloads)) $(WEFT_ARCHIVES)
	$(call announce,link)
	$(Q)$(LINK) $(RUNTIME_LIBS)
