WORKLOADS := $(BUILD)/bench/workloads
PRODUCTS  += $(WORKLOADS)

$(WORKLOADS): $(call objects,$(call sources,tests/bench/workloads)) $(STATIC_LIBRARY)
	$(call announce,link)
	$(Q)$(LINK) $(RUNTIME_LIBS)
