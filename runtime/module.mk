# libweft: the runtime, the tracer, and the members of formats/ that they call.
RUNTIME_PACKAGES := libzstd libdw
RUNTIME_LIBS      = $(call pkg_libs,$(RUNTIME_PACKAGES)) -lm
RUNTIME_OBJECTS  := $(call objects,$(call sources,runtime tracer))
RUNTIME_ARCHIVE  := $(BUILD)/obj/runtime.a

$(RUNTIME_ARCHIVE): $(RUNTIME_OBJECTS)
$(RUNTIME_OBJECTS): EXTRA_CFLAGS += -fPIC -fvisibility=hidden -fno-semantic-interposition

# What a program built in this tree links against.
WEFT_ARCHIVES := $(RUNTIME_ARCHIVE) $(FORMATS_ARCHIVE)

# ThreadSanitizer checks the program, not the runtime; see debug/sanitizer.h.
$(RUNTIME_OBJECTS) $(FORMATS_OBJECTS): EXTRA_CFLAGS += $(if $(findstring thread,$(SANITIZE)),-fno-sanitize=thread)
