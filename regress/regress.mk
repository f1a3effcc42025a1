UNIT_SOURCES := $(call units_in,regress/unit)
UNIT_OBJECTS := $(call objects_of,$(UNIT_SOURCES))
$(UNIT_OBJECTS): OPTIMISE = -O0
$(BUILD)/unit_tests: $(UNIT_OBJECTS) $(PORTABLE_OBJECTS) | $(BUILD)/$(HELPER)
	@$(LINK) $(LIBRARIES) -lgtest -lgtest_main

# The fuzzers have a build of their own, with clang and its sanitizers.
FUZZ_SECONDS ?= 10
FUZZERS = $(basename $(notdir $(wildcard regress/fuzz/*_fuzzer.cpp)))
fuzz:
	@$(MAKE) -s BUILD=build/fuzz CXX=clang++ OPTIMISE=-O1 $(addprefix run-,$(FUZZERS)) \
	  INSTRUMENT='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

FUZZED_OBJECTS = $(call objects_of,$(wildcard src/engine/data/*.cpp) $(filter capture_worker/%,$(PORTABLE_SOURCES)))
$(addprefix $(BUILD)/,$(FUZZERS)): $(BUILD)/%: $(BUILD)/regress/fuzz/%.o $(FUZZED_OBJECTS)
	@$(LINK) -fsanitize=fuzzer $(LIBRARIES)

$(BUILD)/write_seeds: $(BUILD)/regress/fuzz/write_seeds.o $(BUILD)/regress/unit/packet_builder.o
	@$(LINK) $(LIBRARIES)

$(BUILD)/corpus: $(BUILD)/write_seeds
	@$< $@ && touch $@

run-%_fuzzer: $(BUILD)/%_fuzzer $(BUILD)/corpus
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 -artifact_prefix=$(BUILD)/ $(BUILD)/corpus/$*

# Older versions also walk the standard headers, which takes three times as long.
# The compiler warns of what is deprecated; clang would also do so inside the standard library.
CLANG_TIDY ?= clang-tidy-22
tidy: $(addprefix tidy/,$(sort $(PORTABLE_SOURCES) $(SERVER_SOURCES) $(CLIENT_SOURCES) $(UNIT_SOURCES) \
  $(call sources_in,capture_worker/helper regress/fuzz bench)))
tidy/%: %
	@$(CLANG_TIDY) --quiet $< -- $(SERVER_FLAGS) $(CLIENT_FLAGS) -Wno-deprecated-declarations

.PHONY: fuzz tidy
