# libweft: the runtime, the tracer, and the members of formats/ that they call.
RUNTIME_PACKAGES := libzstd libdw libprotobuf-c zlib
RUNTIME_LIBS      = $(call pkg_libs,$(RUNTIME_PACKAGES)) -lm
RUNTIME_OBJECTS  := $(call objects,$(call sources,runtime tracer))
RUNTIME_ARCHIVE  := $(BUILD)/obj/runtime.a

$(RUNTIME_ARCHIVE): $(RUNTIME_OBJECTS)
$(RUNTIME_OBJECTS): EXTRA_CFLAGS += -fPIC -fvisibility=hidden -fno-semantic-interposition
# A public call keeps its frame, so that a stack in a trace can end with its name.
$(RUNTIME_OBJECTS): EXTRA_CFLAGS += -fno-optimize-sibling-calls

# What the tests link against, to reach internal names too.
WEFT_ARCHIVES := $(RUNTIME_ARCHIVE) $(FORMATS_ARCHIVE)

# ThreadSanitizer checks the program, not the runtime; see debug/sanitizer.h.
$(RUNTIME_OBJECTS) $(FORMATS_OBJECTS): EXTRA_CFLAGS += $(if $(findstring thread,$(SANITIZE)),-fno-sanitize=thread)

# The installed libraries. The static one is a single object, so that all but its public names can be
# made local, and so that a program always gets the libc calls that it interposes.
SONAME         := libweft.so.0
STATIC_LIBRARY := $(BUILD)/lib/libweft.a
SHARED_LIBRARY := $(BUILD)/lib/libweft.so
PRODUCTS       += $(STATIC_LIBRARY) $(SHARED_LIBRARY)

define link_as_one_object
$(call announce,link)
$(Q)$(CC) $(OPT) -g -fPIC -r -nostdlib $(if $(findstring clang,$(CC)),,-flinker-output=nolto-rel) -o $@ $^
$(Q)objcopy --localize-hidden $@
endef

$(BUILD)/obj/libweft.o: $(RUNTIME_OBJECTS) $(FORMATS_ARCHIVE)
	$(link_as_one_object)

$(STATIC_LIBRARY): $(BUILD)/obj/libweft.o
	$(call announce,ar  )
	$(Q)rm -f $@ && $(AR) rcs $@ $<

# Bound at load, since the loader's lazy binding takes a lock; and never unloaded, since it has threads.
$(BUILD)/lib/$(SONAME): $(BUILD)/obj/libweft.o
	$(call announce,link)
	$(Q)$(LINK) -shared -Wl,-soname,$(SONAME),-z,now,-z,nodelete,-Bsymbolic-functions $(RUNTIME_LIBS)

$(SHARED_LIBRARY): $(BUILD)/lib/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

# These define libc's functions with one signature for all, which link-time optimisation must not see.
$(BUILD)/obj/runtime/os/interpose_waits.o: EXTRA_CFLAGS += -fno-lto
