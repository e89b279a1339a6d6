# The CLI links the members that finish a recording, so that it and libweft run the same code.
TRACER_OBJECTS := $(call objects,$(call sources,tracer))
TRACER_ARCHIVE := $(BUILD)/obj/tracer.a

$(TRACER_ARCHIVE): $(TRACER_OBJECTS)
