# Each folder under samples/ is one program.
SAMPLES := $(notdir $(patsubst %/,%,$(wildcard samples/*/)))

define sample
$(BUILD)/samples/$(1): $(call objects,$(call sources,samples/$(1))) $(STATIC_LIBRARY)
	$$(call announce,link)
	$$(Q)$$(LINK) $$(RUNTIME_LIBS) $$(EXTRA_LIBS)
endef
$(foreach name,$(SAMPLES),$(eval $(call sample,$(name))))

$(BUILD)/obj/samples/models/%.o: PACKAGES = jansson
$(BUILD)/samples/models: EXTRA_LIBS = $(call pkg_libs,jansson)
$(BUILD)/samples/models: | $(CLI)

PRODUCTS += $(SAMPLES:%=$(BUILD)/samples/%)

.PHONY: demo
demo: $(CLI) $(BUILD)/samples/cache
	@samples/demo $(BUILD)
