# docs/installing.md has the targets and variables for users, and docs/developing.md those for developers.
EXTENSION = stream_dsms
EXTENSION_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)
DATA = $(wildcard sql/updates/$(EXTENSION)--*--*.sql)
SCRIPT = $(BUILD)/$(EXTENSION)--$(EXTENSION_VERSION).sql
SAMPLE = $(BUILD)/$(EXTENSION)_sample.pcap.gz
DATA_built = $(SCRIPT) $(SAMPLE)
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=$(EXTENSION) --outputdir=$(BUILD)/regress
ISOLATION = $(sort $(basename $(notdir $(wildcard regress/isolation/specs/*.spec))))
ISOLATION_OPTS = --load-extension=$(EXTENSION) --inputdir=regress/isolation --outputdir=$(BUILD)/isolation
EXTRA_CLEAN = build
HELPER = stream_dsms_capture
HELPER_GROUP ?= postgres

# Many files are compiled at a time, which is several times as quick from nothing. BUNDLE=0 is quicker after a small
# change. SANITIZE=1 adds AddressSanitizer and UBSan. Each kind of build has a directory of its own.
ifdef SANITIZE
BUILD ?= build/sanitized
# UBSan's checks of pointers, and inline checks of addresses, would almost double the time of the build.
INSTRUMENT = -O0 -fsanitize=address,undefined -fno-sanitize=alignment,null,pointer-overflow,vptr \
  -fno-sanitize-recover=all --param asan-instrumentation-with-call-threshold=0
endif

sources_in = $(sort $(shell find $(1) -name '*.cpp' 2>/dev/null))
ifeq ($(BUNDLE),0)
BUILD ?= build/single
units_in = $(call sources_in,$(1))
else
BUILD ?= build/bundled
# A folder's list of bundles is made again only after a change, since every test's server runs `make install`.
units_in = $(foreach folder,$(1),$(shell list=$(BUILD)/$(folder)/bundles; \
  [ -f $$list ] && [ -z "$$(find src capture_worker client regress/unit regress/bundle -newer $$list -print -quit)" ] || \
  regress/bundle $(BUILD) $(folder) $$(find $(folder) -name '*.cpp'); cat $$list))
vpath %.cpp $(BUILD)
endif

override with_llvm = no
PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifdef PGXS
include $(PGXS)
else
all install installcheck:
	$(error PostgreSQL's development files are missing; `make dependencies` installs them on Debian)
endif

# Portable code is compiled without PostgreSQL's include path, so none of its headers can reach it, and one build
# serves every major version. The rest has a directory for each.
SERVER_BUILD = $(BUILD)/postgres-$(MAJORVERSION)
objects_of = $(patsubst %.cpp,$(BUILD)/%.o,$(1))
PORTABLE_SOURCES := $(call units_in,src/engine src/plan capture_worker/decode capture_worker/source)
SERVER_SOURCES := $(call units_in,src/pg src/cql src/runtime src/api) $(wildcard capture_worker/*.cpp)
HELPER_SOURCES := capture_worker/helper/main.cpp $(addprefix capture_worker/source/,errors.cpp filter.cpp tap.cpp)
PORTABLE_OBJECTS = $(call objects_of,$(PORTABLE_SOURCES))
SERVER_OBJECTS = $(patsubst %.cpp,$(SERVER_BUILD)/%.o,$(SERVER_SOURCES))
LIBRARY = $(SERVER_BUILD)/$(EXTENSION).so
LIBRARIES = -lfmt -lpcap -lxxhash -lz -lzstd

PORTABLE_FLAGS = -std=gnu++20 -Isrc -I. -Wall -Wextra $(WERROR) -fno-strict-aliasing -fwrapv -ffp-contract=off
VERSION_FLAG = -DDSMS_VERSION='"$(EXTENSION_VERSION)"'
SERVER_FLAGS = $(PORTABLE_FLAGS) $(VERSION_FLAG) -isystem $(includedir_server) -D_GNU_SOURCE
# The system's libpq serves a server of any version.
CLIENT_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libpq 2>/dev/null))
CODE_FLAGS = $(INSTRUMENT) $(PG_CXXFLAGS)
FLAGS = $(PORTABLE_FLAGS)
OPTIMISE = -O2
$(SERVER_OBJECTS): FLAGS = $(SERVER_FLAGS)
$(SERVER_OBJECTS): $(EXTENSION).control
$(call objects_of,$(filter src/engine/% capture_worker/%,$(PORTABLE_SOURCES))): OPTIMISE = -O3

define COMPILE
@mkdir -p $(@D)
@echo CXX $<
@$(CXX) $(FLAGS) $(OPTIMISE) -g1 -fPIC -fno-semantic-interposition $(CODE_FLAGS) -MMD -MP -c $< -o $@
endef
LINK = $(CXX) $(CODE_FLAGS) $(PG_LDFLAGS) $^ -o $@

all: $(LIBRARY) $(BUILD)/$(HELPER) $(BUILD)/layers_checked

$(SERVER_BUILD)/%.o: %.cpp
	$(COMPILE)

$(BUILD)/%.o: %.cpp
	$(COMPILE)

$(LIBRARY): $(PORTABLE_OBJECTS) $(SERVER_OBJECTS)
	@$(LINK) -shared $(LIBRARIES)

$(BUILD)/$(HELPER): $(call objects_of,$(HELPER_SOURCES))
	@$(LINK) -pie -Wl,-z,relro,-z,now -lfmt -lpcap

# For the programs that take from the portable code what they need.
$(BUILD)/portable.a: $(PORTABLE_OBJECTS)
	@rm -f $@ && ar crsT $@ $^

$(SCRIPT): $(sort $(wildcard sql/extension/*.sql))
	@mkdir -p $(@D) && cat $^ >$@

$(SAMPLE): $(BUILD)/make_trace
	@$< sample >$(basename $@) && gzip -9nf $(basename $@)

$(BUILD)/layers_checked: regress/check_layers $(shell find src capture_worker client -name '*.[ch]pp')
	@regress/check_layers
	@mkdir -p $(@D) && touch $@

install: install-library install-helper
uninstall: uninstall-library

install-library: $(LIBRARY)
	$(INSTALL) -D -m 0755 $< '$(DESTDIR)$(pkglibdir)/$(<F)'

# Only root can let the helper capture. If that is not done here, dsms.start_capture() gives the command.
install-helper: INSTALLED = '$(DESTDIR)$(pkglibdir)/$(HELPER)'
install-helper: $(BUILD)/$(HELPER)
	$(INSTALL) -D -m 0750 $< $(INSTALLED)
	@[ "$$(id -u)" = 0 ] && chgrp $(HELPER_GROUP) $(INSTALLED) && PATH="$$PATH:/usr/sbin:/sbin" setcap cap_net_raw=ep $(INSTALLED) \
	  || echo "For live capture, run as root: chgrp $(HELPER_GROUP) $(pkglibdir)/$(HELPER) && setcap cap_net_raw=ep $(pkglibdir)/$(HELPER)"

uninstall-library:
	rm -f '$(DESTDIR)$(pkglibdir)/$(notdir $(LIBRARY))' '$(DESTDIR)$(pkglibdir)/$(HELPER)'

# These start by installing what is missing, so they work without PGXS.
dependencies:
	@regress/install_packages

test-dependencies:
	@regress/install_packages chromium chromium-driver iproute2 libgtest-dev openssl python3-markdown-it python3-selenium $(MORE)

test: test-dependencies
	@MAKE='$(MAKE)' regress/run $(TESTS)

demo: dependencies
	@MAKE='$(MAKE)' examples/demo

demo-cluster: dependencies
	@$(MAKE) -s -j$$(nproc) all $(BUILD)/make_trace
	@MAKE='$(MAKE)' examples/demo_cluster $(BUILD)/make_trace

bench: dependencies
	@$(MAKE) -s -j$$(nproc) all benchmarks
	@MAKE='$(MAKE)' bench/suite/run.py $(BENCH)

build-directory:
	@echo $(BUILD)

.PHONY: dependencies test-dependencies test demo demo-cluster bench build-directory install-library install-helper uninstall-library

include client/client.mk bench/bench.mk regress/regress.mk debian/packages.mk
-include $(shell find $(addprefix $(BUILD)/,src capture_worker client regress bench) $(SERVER_BUILD) -name '*.d' 2>/dev/null)
