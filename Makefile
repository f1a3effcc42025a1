EXTENSION = stream_dsms
MODULE_big = stream_dsms
EXTENSION_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)
DATA_built = $(EXTENSION)--$(EXTENSION_VERSION).sql
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=$(EXTENSION) --outputdir=$(BUILD)/regress
ISOLATION = $(sort $(basename $(notdir $(wildcard regress/isolation/specs/*.spec))))
ISOLATION_OPTS = --load-extension=$(EXTENSION) --inputdir=regress/isolation --outputdir=$(BUILD)/isolation
BUILD ?= build
HELPER = stream_dsms_capture
HELPER_GROUP ?= postgres
EXTRA_CLEAN = $(BUILD)

sources_in = $(sort $(shell find $(1) -name '*.cpp' 2>/dev/null))
objects_of = $(patsubst %.cpp,$(BUILD)/%.o,$(1))

# These are compiled without PostgreSQL's include path, so none of its headers can reach them.
PORTABLE_SOURCES := $(call sources_in,src/engine src/plan capture_worker/decode capture_worker/source)
SERVER_SOURCES := $(call sources_in,src/pg src/cql src/runtime src/api) $(wildcard capture_worker/*.cpp)
UNIT_SOURCES := $(call sources_in,regress/unit)
HELPER_SOURCES := capture_worker/helper/main.cpp $(addprefix capture_worker/source/,errors.cpp filter.cpp tap.cpp)
PORTABLE_OBJECTS = $(call objects_of,$(PORTABLE_SOURCES))
OBJS = $(PORTABLE_OBJECTS) $(call objects_of,$(SERVER_SOURCES))

LIBRARIES = -lfmt -lpcap -lz -lzstd
SHLIB_LINK = $(LIBRARIES) -lstdc++ -lm

override with_llvm = no
PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifdef PGXS
include $(PGXS)
all: $(BUILD)/layers_checked $(BUILD)/$(HELPER)
install: install-helper
uninstall: uninstall-helper
else
all install installcheck:
	$(error PostgreSQL's development files are missing; regress/install_packages installs them)
endif

# These two start by installing what is missing, so they work without PGXS.
test:
	@regress/install_packages
	@MAKE='$(MAKE)' regress/run

demo:
	@regress/install_packages
	@MAKE='$(MAKE)' examples/demo

OPTIMISE = -O2
$(call objects_of,$(filter src/engine/% capture_worker/%,$(PORTABLE_SOURCES))): OPTIMISE = -O3
$(call objects_of,$(UNIT_SOURCES)): OPTIMISE = -O0

PORTABLE_FLAGS = -std=gnu++20 -Isrc -I. -Wall -Wextra $(WERROR) -fno-strict-aliasing -fwrapv -ffp-contract=off
SERVER_FLAGS = $(PORTABLE_FLAGS) -isystem $(includedir_server) -D_GNU_SOURCE
FLAGS = $(PORTABLE_FLAGS)
$(call objects_of,$(SERVER_SOURCES)): FLAGS = $(SERVER_FLAGS)

$(BUILD)/%.o: %.cpp
	@mkdir -p $(@D)
	@echo CXX $<
	@$(CXX) $(FLAGS) $(OPTIMISE) -g1 -fPIC -fno-semantic-interposition $(PG_CXXFLAGS) -MMD -MP -c $< -o $@

$(DATA_built): $(sort $(wildcard sql/extension/*.sql))
	cat $^ >$@

$(BUILD)/unit_tests: $(call objects_of,$(UNIT_SOURCES)) $(PORTABLE_OBJECTS) | $(BUILD)/$(HELPER)
	@$(CXX) $(PG_CXXFLAGS) $^ -o $@ $(LIBRARIES) -lgtest -lgtest_main

$(BUILD)/layers_checked: regress/check_layers $(shell find src capture_worker -name '*.[ch]pp')
	@regress/check_layers
	@mkdir -p $(@D) && touch $@

$(BUILD)/$(HELPER): $(call objects_of,$(HELPER_SOURCES))
	@$(CXX) $(PG_CXXFLAGS) $^ -o $@ -pie -Wl,-z,relro,-z,now -lfmt -lpcap

# Only root can let the helper capture. If that is not done here, dsms.start_capture() gives the command.
install-helper: INSTALLED = '$(DESTDIR)$(pkglibdir)/$(HELPER)'
install-helper: $(BUILD)/$(HELPER) installdirs
	$(INSTALL) -m 0750 $< $(INSTALLED)
	@[ "$$(id -u)" = 0 ] && chgrp $(HELPER_GROUP) $(INSTALLED) && PATH="$$PATH:/usr/sbin:/sbin" setcap cap_net_raw=ep $(INSTALLED) \
	  || echo "For live capture, run as root: chgrp $(HELPER_GROUP) $(pkglibdir)/$(HELPER) && setcap cap_net_raw=ep $(pkglibdir)/$(HELPER)"

uninstall-helper:
	rm -f '$(DESTDIR)$(pkglibdir)/$(HELPER)'

$(BUILD)/make_trace: $(BUILD)/bench/make_trace.o
	@$(CXX) $(PG_CXXFLAGS) $^ -o $@

# The fuzzers have a build of their own, with clang and its sanitizers.
FUZZ_SECONDS ?= 10
FUZZERS = $(basename $(notdir $(wildcard regress/fuzz/*_fuzzer.cpp)))
fuzz:
	@$(MAKE) -s BUILD=$(BUILD)/fuzz CXX=clang++ OPTIMISE=-O1 $(addprefix run-,$(FUZZERS)) \
	  PG_CXXFLAGS='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

FUZZED_OBJECTS = $(filter $(BUILD)/src/engine/data/% $(BUILD)/capture_worker/%,$(PORTABLE_OBJECTS))
$(addprefix $(BUILD)/,$(FUZZERS)): $(BUILD)/%: $(BUILD)/regress/fuzz/%.o $(FUZZED_OBJECTS)
	@$(CXX) $(PG_CXXFLAGS) -fsanitize=fuzzer $^ -o $@ $(LIBRARIES)

$(BUILD)/write_seeds: $(BUILD)/regress/fuzz/write_seeds.o $(BUILD)/regress/unit/packet_builder.o
	@$(CXX) $(PG_CXXFLAGS) $^ -o $@ $(LIBRARIES)

$(BUILD)/corpus: $(BUILD)/write_seeds
	@$< $@ && touch $@

run-%_fuzzer: $(BUILD)/%_fuzzer $(BUILD)/corpus
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 -artifact_prefix=$(BUILD)/ $(BUILD)/corpus/$*

tidy: $(addprefix tidy/,$(call sources_in,src capture_worker regress bench))
tidy/%:
	@clang-tidy --quiet $* -- $(SERVER_FLAGS)

.PHONY: test demo fuzz tidy install-helper uninstall-helper

-include $(shell find $(BUILD) -name '*.d' -not -path '$(BUILD)/fuzz/*' 2>/dev/null)
